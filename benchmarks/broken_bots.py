"""A class's tournament from one command: its sound bots, one broken in each way, and what guarding costs.

Times are seconds of CPU, of the command and its child processes. It needs a POSIX system.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click

SOUND = "def bot(view, legal, rng):\n    return legal[int(rng.integers({})) % len(legal)]\n"
BROKEN = {
    "syntax": "return (",
    "raises": "return 1 / 0",
    "illegal": "return 99",
    "exits": "__import__('os')._exit(0)",
    "loops": "while True: pass",
    "hangs_natively": "return sum(range(10**15))",
}


def run(folder, *flags):
    out, before = folder / "results.json", resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "cardzoo", "evaluate", "six", folder, "--json", out, *flags]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(out.read_text()), report, sum(after[:2]) - sum(before[:2])


@click.command()
@click.option("--bots", default=40)
@click.option("--deals", default=1)
def main(bots, deals):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(bots):
            (folder / f"student_{number:02}.py").write_text(SOUND.format(number + 1))
        alone, _, plain_time = run(folder, f"--deals={deals}")
        for kind, line in BROKEN.items():
            (folder / f"{kind}.py").write_text(f"def bot(view, legal_actions):\n    {line}\n")
        found, report, time = run(folder, f"--deals={deals}", "--on-error=disqualify", "--timeout=1")
    print(report)
    print(
        f"Ranked: {len(found['ranking'])}. Out: {', '.join(each['agent'] for each in found['disqualified'])}"
    )
    print(
        f"The same figures as without them: {all(found[key] == alone[key] for key in ('results', 'ranking'))}"
    )
    print(f"The report is {max(map(len, report.splitlines()))} columns wide")
    print(f"{time:.0f} s, which is {time / plain_time:.1f} times that of the sound bots alone and unguarded")


if __name__ == "__main__":
    main()
