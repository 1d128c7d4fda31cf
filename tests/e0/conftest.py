import pytest

from studyline.settings import Compute
from studyline.studies.e0.data.episodes import Episodes
from studyline.studies.e0.data.reading import store_demonstrations
from studyline.studies.e0.method.network import Design
from studyline.studies.e0.method.training import train
from studyline.studies.e0.settings import Actions, Head, Network, Observation, Simulated, Split, Training


@pytest.fixture(scope="session")
def errands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errands")
    store_demonstrations(folder, Simulated(simulated=15, side=16), Split(validation=0.2, test=0.2))
    return Episodes.load(folder)


@pytest.fixture(scope="session")
def briefly():
    """A small network after a few steps, which is enough for its actions to depend on all that it sees."""

    def trained(episodes, kind="e0", **network):
        shape = Network(width=16, depth=1, channels=4, **network)
        design = Design(Observation(), Actions(horizon=4), Head(kind=kind, bins=64), shape)
        return train(episodes, design, Training(steps=10, batch_size=8, learning_rate=0.05), 0, Compute())[0]

    return trained
