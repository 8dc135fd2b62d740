"""A WSGI application with one leak in a dictionary and one through numpy."""
import json

import numpy

sessions = {}
images = []


def remember(path):
    sessions[len(sessions)] = [f"{path} {len(sessions)} {i:200}" for i in range(150)]  # in a dictionary


def render():
    images.append(numpy.ones(5000))  # through numpy


def app(environ, start_response):
    remember(environ["PATH_INFO"])
    render()
    start_response("200 OK", [])
    return [json.dumps([{"id": i} for i in range(50)]).encode()]
