import pytest

import selfplay as sp


@pytest.fixture
def write(tmp_path):
    def write(content, name="game.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def load(write):
    return lambda *args, log=False, **options: sp.load_game(write(*args, **options), log=log)
