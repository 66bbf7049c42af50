"""The word lists for synthetic text."""

import functools

import numpy as np

PSEUDOWORD_COUNT = 30_000


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Roughly in order of frequency in scholarly abstracts.
FUNCTION_WORDS = _split_words(
    "the of and in to a is for with that on by this we are as was from were an be which at it has can or these have"
)
CONTENT_WORDS = _split_words("""
    results study based data model method analysis system two between used new different also using high paper time
    effect process both more approach performance methods models proposed than show control level use most however
    function structure been problem well first network rate low research into all case such design order significant
    field development linear energy number three may increase information found compared large gene only systems
    presented surface factors other expression each conditions test algorithm parameters support present range
    value potential experimental group response networks important role maximum properties change dynamic studies
    application technique correlation state obtained general quality theory distribution evaluation component
    measurement including behavior decision complex multiple independent small processes components observed
    simulation characteristics management type single effective particle estimation sample framework random
    regression previous influence mechanism specific machine local efficiency neural particles analyses review
    solution standard comparison condition several within optimal pattern fields means vector tree mixture filter
    principal interaction evidence accuracy relative source reduction practice environment stability programming
    global scale expert variation features list strategy identification index hierarchical clustering approximate
    Gaussian entropy nearest conditional Bayesian hidden Markov kernel ensemble decisions classifier quadratic
    discriminant neighbor trees filters vectors machines experts averaging categorical naïve bootstrap
""")
# Markup, symbols and numbers, as in publishers' text. Each has a letter or digit, so it separates adjacent words.
SPECIAL_TOKENS = (
    *_split_words("(p<0.05) 95% 2D R&amp;D CO<sub>2</sub> <i>in-vivo</i> state-of-the-art (e.g. 10–20 α β-phase 5µm"),
    *_split_words(
        '$\\alpha$ {DNA} "novel" “robust” ±0.5 n&gt;30 Schrödinger Poincaré r&eacute;sum&eacute; ﬁnite ©2019'
    ),
)
CONNECTIVES = _split_words("using with for by in via from and")
GENERIC_HEADS = _split_words("model network analysis method algorithm filter estimation clustering process machine")

TOPIC_TERMS = tuple(
    _split_words(line)
    for line in """
    image segmentation visual object detection
    patients clinical cohort risk mortality
    spectroscopy spectra chemometric infrared calibration
    text document language sentiment corpus
    tracking navigation sensor vehicle localization
    protein sequence genome binding molecular
    cost-effectiveness screening treatment economic vaccination
    credit customer fraud business churn
    speech speaker acoustic phoneme audio
    reliability fault diagnosis maintenance bearing
    forecasting load wind solar electricity
    species genetic diversity population cultivar
    soil spatial groundwater geostatistical rainfall
    robot motion mobile mapping manipulator
    wireless channel routing antenna spectrum
    habitat ecological climate forest biodiversity
    brain EEG fMRI cortical cognitive
    face biometric fingerprint iris gait
    intrusion security malware attack privacy
    satellite hyperspectral land remote sensing
    tagging entity parsing translation extraction
    gesture activity wearable human sign
    software defect code testing requirements
    materials alloy crystal atomic potentials
    stock volatility financial market portfolio
    ocean atmospheric weather assimilation turbulence
    concrete strength structural seismic bridge
    tumor cancer breast imaging lesion
    traffic travel road urban transport
    battery charge lithium voltage capacity
    recommendation user social web ranking
    drug compound toxicity docking inhibitors
    students education school achievement teaching
    food wine olive sensory authenticity
    galaxy stellar redshift survey photometric
    music melody genre rhythm timbre
    """.strip().splitlines()
)


@functools.cache
def generate_pseudowords() -> tuple[str, ...]:
    """Return pronounceable words, the same for every seed. None has a plural ending, so no two match each other."""
    rng = np.random.default_rng(0)
    onsets = _split_words("b c d f g h l m n p r s t v z br cl dr ph pl pr st th tr")
    syllables = [onset + vowel for onset in onsets for vowel in "aeiou"]
    endings = _split_words("n r l t m nt nd tion ment ral tor ted ting lar")
    syllable_indices = rng.integers(len(syllables), size=(2 * PSEUDOWORD_COUNT, 3)).tolist()
    lengths = rng.integers(2, 4, len(syllable_indices)).tolist()
    word_endings = rng.choice(endings, len(syllable_indices)).tolist()
    words = (
        "".join(syllables[index] for index in indices[:length]) + ending
        for indices, length, ending in zip(syllable_indices, lengths, word_endings, strict=True)
    )
    return tuple(dict.fromkeys(words))[:PSEUDOWORD_COUNT]
