"""What the VAE's accuracy is owed to: its network or its global classes, at equal images and with one optimiser."""

from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.glyph_protocol import glyph_row
from fsl_core.experiments.vae.omniglot import NearestMean, Omniglot
from fsl_core.recipes.prototypes import PrototypeRecipe, prototype_recipe
from fsl_core.recipes.vae import VaeRecipe

OURS, FOUR_LAYERS, CLASSES, EPISODES = "Our encoder", "Four layers", "global classes", "episodes"
SETTING = "Omniglot, 20-way 1-shot"


def model_name(network: str, objective: str) -> str:
    return f"{network}, on {objective}"


def crossed_recipes(omniglot: Omniglot) -> dict[str, VaeRecipe | PrototypeRecipe]:
    ours = omniglot.book_vae.changed(decoder_layers=0)
    networks = {OURS: ours, FOUR_LAYERS: ours.changed(network="four layers", channels=omniglot.sized(64, 8))}
    recipes: dict[str, VaeRecipe | PrototypeRecipe] = {}
    for network, recipe in networks.items():
        recipes[model_name(network, CLASSES)] = recipe
        recipes[model_name(network, EPISODES)] = prototype_recipe(1, recipe)
    return recipes


def encoder_rows(omniglot: Omniglot) -> list[Row]:
    test = NearestMean(**omniglot.episodes(20, 1))
    return [glyph_row("encoders", name, SETTING, (recipe,), test) for name, recipe in crossed_recipes(omniglot).items()]
