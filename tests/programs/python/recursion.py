"""Allocates at a depth beyond what is kept."""
import sys


def descend(depth):
    if depth:
        return descend(depth - 1)
    return bytes(950000 + depth)  # deepest


sys.setrecursionlimit(10000)
descend(5000)
