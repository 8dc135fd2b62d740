"""Real programs, and their stacks as we and as libunwind, in stacks/plain_walk.c, see them."""
import bisect
import collections
import re

ROUNDS = 4000  # each makes an object too large for any version of these programs to keep off the heap
PYTHON = f"import json, re; [re.findall('a+', json.dumps({{i: [str(i) * 600] * 2}})) for i in range({ROUNDS})]"
SQL = (f"create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n where i < {ROUNDS}) "
       "insert into t select i, substr(hex(randomblob(2000 + i)), 1, 18) from n; "
       "create index x on t(b); select count(*) from t group by a % 3")
LUA = f"for i = 1, {ROUNDS} do pcall(string.gsub, ('x'):rep(50 + i % 50), '.', function() return {{}} end) end"
REAL_PROGRAMS = {
    "python": ["/usr/bin/python3", "-S", "-c", PYTHON],
    "sqlite": ["sqlite3", ":memory:", SQL],
    "lua": ["lua5.4", "-e", LUA],
}


def plain_stacks(path):
    """Stacks as offsets, innermost first, without the frames of the two preloaded libraries."""
    lines = collections.Counter(path.read_text().splitlines())
    modules = sorted((int(words[1], 16), int(words[2], 16), words[3:]) for words in map(str.split, lines)
                     if words[0] == "module")
    stacks = collections.Counter()
    for line, count in lines.items():
        if line.startswith("module"):
            continue
        addresses = [int(word, 16) for word in line.split()]
        owners = [modules[bisect.bisect(modules, (address,)) - 1] for address in addresses]
        stacks[tuple(address - bias for address, (_, bias, name) in zip(addresses, owners)
                     if not name or not name[0].endswith(("libtrace.so", "plain_walk.so")))] += count
    return stacks


def dumped_stacks(dump):
    """Likewise, from the output of `libtrace dump`. Events name stacks by the order in which they first appear."""
    frames = {number: int(address, 16) for number, address in re.findall(r" frame (\d+) .*=(0x\w+)", dump)}
    stacks = {0: ()}
    for first, parent, numbers in sorted((int(first), int(parent), numbers) for first, parent, numbers
                                         in re.findall(r" stacks (\d+) parent=(\d+) frames=(.*)", dump)):
        for stack, frame in enumerate(numbers.split(","), first):
            stacks[stack], parent = (frames[frame], *stacks[parent]), stack
    distinct = list(dict.fromkeys(stacks.values()))
    return collections.Counter(distinct[int(stack)] for stack in re.findall(r"allocation 0x.* stack (\d+)", dump))
