"""Seeded damage to what users' files hold, for the property tests of their readers."""

import copy
from random import Random

NUMBERS = [-1, 0, 1, 2, 3, 12, 99, 10**6, 10**30, 0.5, 1e6, float("nan"), float("inf")]
OTHERS = [None, True, False, "", "AC", "JK", "C", "six", "1_000", "é", [], [[]], {}, {"players": 3}]


def places(value):
    """The container and the key of every value, at any depth."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damage(values, random, replacements=NUMBERS + OTHERS):
    """Drops or replaces one value."""
    container, key = random.choice(random.choice([list(places(values)), [(values, key) for key in values]]))
    if random.random() < 0.3:
        del container[key]
    else:
        container[key] = copy.deepcopy(random.choice(replacements))


def damaged_files(values, write, count, replacements=NUMBERS + OTHERS):
    """The bytes of files with one wrong value, or with a stretch of their bytes replaced."""
    random = Random(0)
    for _ in range(count):
        if random.random() < 0.7:
            damage(changed := copy.deepcopy(values), random, replacements)
            yield write(changed).encode()
        else:
            content = bytearray(write(values).encode())
            start = random.randrange(len(content))
            content[start : start + random.choice([0, 1, 5, 10**6])] = random.randbytes(random.randint(0, 2))
            yield bytes(content)
