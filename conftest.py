import os


def pytest_configure(config):
    # A progress bar appears only in a slow cell, and nbval would take it for a changed output.
    if config.getoption("nbval"):
        os.environ["TQDM_DISABLE"] = "1"
