import pytest

from infoyield.papers import reproduce


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory):
    return reproduce(out=tmp_path_factory.mktemp("pages"))


@pytest.fixture(scope="session")
def items(reproduced):
    return {item.name: item for item in reproduced.items}
