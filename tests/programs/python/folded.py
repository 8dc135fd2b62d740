"""Allocates through the standard library, a package, and code that a library has made up."""
import dataclasses
import json

import package


@dataclasses.dataclass
class Record:
    payload: bytearray = dataclasses.field(default_factory=package.Payload)


def main():
    text = json.dumps("x" * 3000000)
    kept = [json.loads(text)]  # standard
    kept.append(package.load(text))  # package
    kept.append(Record())  # made up


main()
