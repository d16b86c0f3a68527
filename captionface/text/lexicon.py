"""The words that state an attribute.

A cue is written `+Name` (present), `-Name` (absent) or `~Name` (absent by implication). Negation turns the first two
round and cancels the third: "no beard" says something about the beard, while "not old" does not mean young.
"""


def _words(table: dict[str, str]) -> dict[str, str]:
    return {word: cues for words, cues in table.items() for word in words.split()}


# Patterns that are rewritten, in this order, before the text is split into words. Hyphens are spaces by then.
PHRASES = {
    r"n't\b|\bcannot\b": " not",
    r"\b(is|are|does|has)nt\b": r"\1 not",
    r"\b(he|she|it)'s\b": r"\1 is",
    r"\bnot (only|just)\b": "",
    r"\b(beard|hat|smile|mou?stache)less\b|\b(beard|make ?up) free\b": r", no \1\2,",
    r"\b(?:(?:5|five) )?o' ?clock shadow\b": "stubble",
    r"\bmake up\b": "makeup",
    r"\b(cheek|eye|side|neck|lip|ear|hair|sun) (bones?|brows?|glasses|burns|tie|stick|rings?|line)\b": r"\1\2",
    r"\b(clean(ly)?|neatly) shave[nd]\b": "cleanshaven",
    r"\bfacial hair\b": "beard",
    r"\b(bags|circles) (under|below|beneath) (\w+ )?eyes\b|\b(under )?eye bags\b": r"\3eyebags",
    r"\bdouble chin(ned)?\b": "doublechin",
    r"\b(sun)?glasses( \w+){0,2} (up)?on (top of )?(his|her|the) (fore)?head\b": r"\5 head",
    r"\bmiddle aged?\b": "middleaged",
    r"\byears? old\b": "",
    r"\bsalt and pepper\b": "gray",
    r"\bhead of hair\b": "hair",
    r"\b(hair|cheek|mouth)ed\b": r"\1",
    r"\b(eye|nose|face)d\b": r"\1",
    r"\b(skin|lip)[np]ed\b": r"\1",
}

NEGATIONS = {"no", "not", "without", "never", "neither", "nor", "lacks", "lacking", "non"}
LINKING_VERBS = {"is", "are", "was", "were", "looks", "look", "seems", "seem", "appears", "appear"}

# Words that state their cues wherever they stand.
TERMS = _words(
    {
        "man men male gentleman guy he his him himself": "+Male",
        "woman women female lady she her hers herself": "-Male",
        "boy lad": "+Male +Young",
        "girl": "-Male +Young",
        "teenager teen child kid": "+Young",
        "stubble stubbly unshaven": "+5_o_Clock_Shadow",
        "eyebags": "+Bags_Under_Eyes",
        "bald hairless": "+Bald",
        "balding": "+Receding_Hairline",
        "bangs fringe": "+Bangs",
        "blurry blurred": "+Blurry",
        "doublechin": "+Double_Chin",
        "eyeglasses glasses spectacles specs sunglasses shades bespectacled": "+Eyeglasses",
        "goatee": "+Goatee",
        "mustache moustache mustached moustached": "+Mustache",
        "beard bearded": "-No_Beard",
        "cleanshaven": "+No_Beard ~Goatee ~Mustache ~5_o_Clock_Shadow",
        "sideburns": "+Sideburns",
        "squinting": "+Narrow_Eyes",
        "smile smiles smiling grin grins grinning laughing": "+Smiling",
        "unsmiling frowning scowling serious stern angry sad": "~Smiling",
        "earrings earring": "+Wearing_Earrings",
        "hat cap beanie beret fedora helmet turban": "+Wearing_Hat",
        "lipstick": "+Wearing_Lipstick",
        "necklace pendant choker": "+Wearing_Necklace",
        "necktie tie bowtie": "+Wearing_Necktie",
    }
)

# The noun of each thing that a modifier can describe.
PARTS = _words(
    {
        "person man men male gentleman guy boy lad woman women female lady girl teenager child he she": "person",
        "hair hairstyle haircut locks curls bob ponytail": "hair",
        "hairline": "hairline",
        "eyebrows eyebrow brows brow": "eyebrows",
        "eyes eye": "eyes",
        "nose": "nose",
        "lips lip": "lips",
        "mouth": "mouth",
        "cheeks cheek": "cheeks",
        "cheekbones cheekbone": "cheekbones",
        "face": "face",
        "skin complexion": "skin",
        "makeup": "makeup",
    }
)

# Words that state their cues only of one part: "black" says something of hair, and nothing of a hat or a man.
MODIFIERS = {
    "person": _words(
        {
            "young youthful teenage younger": "+Young",
            "old older elderly aging ageing middleaged senior": "~Young",
            "attractive beautiful handsome pretty gorgeous": "+Attractive",
            "chubby plump fat overweight": "+Chubby",
            "slim thin slender skinny": "~Chubby",
            "pale": "+Pale_Skin",
            "blond blonde": "+Blond_Hair",
            "brunette": "+Brown_Hair",
        }
    ),
    "hair": _words(
        {
            "black raven": "+Black_Hair",
            "blond blonde golden platinum fair": "+Blond_Hair",
            "brown brunette chestnut": "+Brown_Hair",
            "gray grey graying greying silver white": "+Gray_Hair",
            "dark": "~Blond_Hair",
            "straight": "+Straight_Hair",
            "wavy curly curled": "+Wavy_Hair",
            "receding": "+Receding_Hairline",
        }
    ),
    "hairline": _words({"receding receded": "+Receding_Hairline"}),
    "eyebrows": _words(
        {"arched curved": "+Arched_Eyebrows", "bushy thick heavy": "+Bushy_Eyebrows", "thin": "~Bushy_Eyebrows"}
    ),
    "eyes": _words({"narrow squinty": "+Narrow_Eyes", "big large wide": "~Narrow_Eyes", "baggy": "+Bags_Under_Eyes"}),
    "nose": _words(
        {
            "big large wide broad": "+Big_Nose",
            "small little petite": "~Big_Nose",
            "pointy pointed sharp": "+Pointy_Nose",
        }
    ),
    "lips": _words({"big full plump thick large": "+Big_Lips", "thin small": "~Big_Lips"}),
    "mouth": _words({"open opened ajar": "+Mouth_Slightly_Open", "closed shut": "-Mouth_Slightly_Open"}),
    "cheeks": _words({"rosy red pink flushed": "+Rosy_Cheeks", "chubby": "+Chubby"}),
    "cheekbones": _words({"high prominent": "+High_Cheekbones"}),
    "face": _words({"oval": "+Oval_Face", "square": "~Oval_Face", "chubby fat": "+Chubby", "pale": "+Pale_Skin"}),
    "skin": _words({"pale porcelain": "+Pale_Skin", "dark tanned olive": "~Pale_Skin"}),
    "makeup": _words({"heavy thick bold": "+Heavy_Makeup"}),
}
# What is denied when a whole part is: "no hair", "without makeup".
WITHOUT = {"hair": "-Bald", "makeup": "+Heavy_Makeup"}
