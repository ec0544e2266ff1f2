"""What the VAE's accuracy is owed to: its network or its global classes, at equal images and with one optimiser."""

from fsl_core.experiments.tables import Row
from fsl_core.experiments.vae.glyph_protocol import glyph_row
from fsl_core.experiments.vae.omniglot import NearestMean, Omniglot
from fsl_core.recipes.glyphs import GlyphRecipe
from fsl_core.recipes.prototypes import prototype_recipe

OURS, FOUR_LAYERS, CLASSES, EPISODES = "Our encoder", "Four layers", "global classes", "episodes"
SETTING = "Omniglot, 20-way 1-shot"


def model_name(network: str, objective: str) -> str:
    return f"{network}, on {objective}"


def encoder_rows(omniglot: Omniglot) -> list[Row]:
    ours = omniglot.book_vae.changed(decoder_layers=0)
    networks = {OURS: ours, FOUR_LAYERS: ours.changed(network="four layers", channels=omniglot.sized(64, 8))}
    rows, test = [], NearestMean(**omniglot.episodes(20, 1))
    for network, recipe in networks.items():
        objectives: dict[str, GlyphRecipe] = {CLASSES: recipe, EPISODES: prototype_recipe(1, recipe)}
        for objective, run in objectives.items():
            rows.append(glyph_row("encoders", model_name(network, objective), SETTING, (run,), test))
    return rows
