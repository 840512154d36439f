def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="rewrite golden/ and delete its orphans")
