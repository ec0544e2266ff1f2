"""Few-shot classification on Omniglot: Table 1 of the global-class paper."""

from collections.abc import Sequence
from functools import lru_cache, partial

from torch import Tensor

from fsl_core.config import Budget
from fsl_core.data.omniglot import load_omniglot
from fsl_core.experiments.episode_protocol import EpisodeProtocol
from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae_recipe import vae_recipe
from fsl_core.files import fingerprint
from fsl_core.models.vae import GlobalClassVAE
from fsl_core.records import Outcome

VAE, CLOSED_FORM = "Global-class VAE", "Global-class VAE, closed form"


class OmniglotEpisodes(EpisodeProtocol):
    exact: bool  # the closed form at α = 0 in place of Eq. 14

    def classes(self) -> tuple[Tensor, tuple[str, ...]]:
        glyphs = load_omniglot("test")
        return glyphs.labels, glyphs.classes

    def measure(self, model: GlobalClassVAE) -> Outcome:
        codes, data = _encoded_test_set(model)
        return Outcome(
            {"accuracy": self.accuracy(partial(model.classify, exact=self.exact), codes, self.drawn())}, data
        )


@lru_cache(maxsize=1)
def _encoded_test_set(model: GlobalClassVAE) -> tuple[Tensor, str]:
    drawings = load_omniglot("test").drawings.flatten(0, 1)
    return model.encode(drawings), fingerprint(drawings.numpy().tobytes())


def omniglot_rows(
    budget: Budget = "book",
    seed: int = 0,
    ways: Sequence[int] = (5, 20),
    shots: Sequence[int] = (1, 5),
    episode_seed: int = 0,
) -> list[Row]:
    episodes = 10 if budget == "smoke" else 1000
    protocols = [
        OmniglotEpisodes(version=1, ways=n, shots=k, queries=5, episodes=episodes, seed=episode_seed, exact=exact)
        for exact in (False, True)
        for n in ways
        for k in shots
    ]
    return [
        Row("omniglot", CLOSED_FORM if protocol.exact else VAE, protocol.setting, (vae_recipe(budget, seed),), protocol)
        for protocol in protocols
    ]
