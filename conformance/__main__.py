import sys

from mo.console import launch


def main() -> int:
    return launch("conformance.cli")


if __name__ == "__main__":
    sys.exit(main())
