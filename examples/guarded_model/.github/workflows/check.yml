name: check
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install tox
      - run: python -m tox
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports-and-blob
          path: build/
