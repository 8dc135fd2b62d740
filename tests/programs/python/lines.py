"""Makes blocks of sizes that nothing else has, and prints each size with the place that Python gives it."""
import json
import sys

kept, places = [], {}


def here(size):
    frame = sys._getframe(1)
    places[sys.getsizeof(b"") + size] = [frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name]
    return size


def größe_名前():
    kept.append(bytes(here(70000)))
    kept.append(
        [bytes(here(70010)),
         bytes(here(70020))])
    try:
        raise ValueError
    except ValueError:
        kept.append(bytes(here(70030)))


größe_名前()
# Steps of every width in the table of lines, forward and back, and file names of every width of character.
for number, (gap, name) in enumerate([(1, "é.py"), (130, "名.py"), (300, "\U0001f40d.py"), (70000, "far.py")]):
    size = 71000 + 100 * number
    text = (f"def far():\n  for i in 0, 1:\n    kept.append(bytes(here({size})))" + "\n" * gap +
            "    x = " + " + ".join(["i"] * 300) + f"\n    kept.append(bytes(here({size + 10})))\nfar()")
    exec(compile(text, "/source/" + name, "exec"))
print(json.dumps(places))
