import sys

from mo.console import launch


def main() -> int:
    return launch("vpu.cli")


if __name__ == "__main__":
    sys.exit(main())
