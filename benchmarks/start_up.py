"""How long the quick commands take from the shell, on the demo's data, against starting Python alone."""

import sys

from benchmarks.common import THRESHER, report, run, scratch

COMMANDS = ("--help", "verdicts", "status", "explain lucky-slots.test", "trends", "export", "block a.test")


def fastest(*command: object) -> float:
    return min(run(*command).wall for _ in range(5))


def main() -> None:
    report("python -c pass, s", fastest(sys.executable, "-c", "pass"))
    with scratch() as data:
        run(*THRESHER, "demo", "--data", data)
        for command in (*COMMANDS, "label lucky-slots.test spam"):
            target = "target ≤ 0.5" if command in COMMANDS[:4] else ""
            report(f"thresher {command}, s", fastest(*THRESHER, "--data", data, *command.split()), target)


if __name__ == "__main__":
    main()
