"""CelebA's 40 attributes, in its order, and the three states that a label or a caption gives each."""

NAMES = (
    *("5_o_Clock_Shadow", "Arched_Eyebrows", "Attractive", "Bags_Under_Eyes", "Bald", "Bangs", "Big_Lips", "Big_Nose"),
    *("Black_Hair", "Blond_Hair", "Blurry", "Brown_Hair", "Bushy_Eyebrows", "Chubby", "Double_Chin", "Eyeglasses"),
    *("Goatee", "Gray_Hair", "Heavy_Makeup", "High_Cheekbones", "Male", "Mouth_Slightly_Open", "Mustache"),
    *("Narrow_Eyes", "No_Beard", "Oval_Face", "Pale_Skin", "Pointy_Nose", "Receding_Hairline", "Rosy_Cheeks"),
    *("Sideburns", "Smiling", "Straight_Hair", "Wavy_Hair", "Wearing_Earrings", "Wearing_Hat", "Wearing_Lipstick"),
    *("Wearing_Necklace", "Wearing_Necktie", "Young"),
)
PRESENT, ABSENT, NOT_MENTIONED = 1, -1, 0

WORDS = {"Male": ("female", "male"), "No_Beard": ("beard", "no beard")}
ADJECTIVES = {"Attractive", "Bald", "Blurry", "Chubby", "Mouth_Slightly_Open", "Smiling", "Young"}


def in_words(attribute: str, present: bool) -> str:
    """Return a statement about an attribute in plain words, such as "no eyeglasses"."""
    words = attribute.lower().removeprefix("wearing_").replace("_", " ")
    return WORDS.get(attribute, (f"not {words}" if attribute in ADJECTIVES else f"no {words}", words))[present]
