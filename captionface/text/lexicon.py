"""The words of descriptions, and what each states.

A meaning is a list of cues. A cue is `+Name` (present), `-Name` (absent), `A|B` (either) or `13:19` (ages, both
included). One that starts with `~` is only implied: a negation drops it, and a stated age overrules it.
"""


def _words(table: dict[str, str]) -> dict[str, str]:
    return {word: meaning for words, meaning in table.items() for word in words.split()}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


OTHER_THING, OTHER_QUALITY = "thing", "sundry"  # stand in for a phrase whose words would mislead
_WORN = "sunglasses|glasses|shades|mask|facemask|hat|cap"
_COLOUR = "brown|blond|blonde|red|gray|grey|blue|green|ginger|auburn|chestnut|hazel"
_COMPOUNDS = (
    "cheek bone, cheek bones, eye brow, eye brows, eye glasses, eye shadow, sun glasses, side burns, neck tie, "
    "bow tie, neck lace, lip stick, ear ring, ear rings, hair line, pony tail, red head, red heads, red headed, "
    "face mask, face masks, pre teen, pre teens, new born, grand mother, grand father"
)

# Contractions and spellings of one word, which are replaced as the text is split.
SPELLINGS = {
    **_words({"w/o sans": "without", "w/ w": "with", "& n": "and", "/ and/or |": "or", "y/o y.o y.o.": "yo"}),
    **_words({"isnt arent wasnt werent": "is not", "doesnt dont didnt hasnt havent cannot cant": "does not"}),
    **_words({"hes": "he is", "shes": "she is", "f": "female", "oclock": "o'clock", "( )": ",", ": =": "is"}),
}

# Whole words that are rewritten, in this order. Words are joined by single spaces, and hyphens are gone.
PHRASES = {
    r"not (only|just)": "",
    r"with or without (an? )?\w+": OTHER_THING,
    r"(anyone|anybody|everyone|everybody|anything|all) but|other than|apart from|but not": "except",
    r"(5 )?o'? ?clock shadow": "stubble",
    r"make up|made up(?! of)": "makeup",
    **{split: split.replace(" ", "") for split in _COMPOUNDS.split(", ")},
    r"hair (tie|band)s?": OTHER_THING,
    r"(clean(ly)?|neatly|freshly) shave[nd]": "cleanshaven",
    r"shave[nd] head|head (is )?shave[nd]": "bald",
    r"(buzz|crew|pixie) cut": "short hair",
    r"facial hair": "beard",
    r"(?:dark )?(?:bags|circles) (?:under|below|beneath) (his |her )?(?:the |their )?eyes": r"\1eyebags",
    r"(under )?eye bags": "eyebags",
    r"double chin(ned)?": "doublechin",
    r"(dark|tinted) glasses": "sunglasses",
    r"(reading|prescription) glasses": "glasses",
    r"(surgical|medical|covid|cloth|n95|ffp2|kn95) (face)?masks?|face coverings?": "mask",
    r"(baseball|flat|cowboy|sun|top|straw|wool(ly|en)?|winter|hard) (cap|hat)s?": "hat",
    r"(big|wide|broad|beaming|bright|toothy|slight) (smile|grin)s?": "smile",
    r"(lots|a lot|plenty|loads) of(?= makeup)": "heavy",
    r"out of focus": "blurry",
    r"in focus": "non blurry",
    r"middle aged?": "middleaged",
    r"school aged?|school(?= (kid|child|boy|girl))": "schoolage",
    r"grown ups?": "adult",
    r"senior citizens?": "senior",
    r"(straight|poker) faced?": "neutral",
    r"salt and pepper": "gray",
    r"strawberry blonde?": "red",
    r"head of hair": "hair",
    r"(wine|champagne|beer|drinking) glasses|(glasses|shades) of": OTHER_THING,
    r"baby (face|faced|hair)|(ski|eye|oxygen) masks?": OTHER_THING,
    rf"black and white(?! hair)|old fashioned|(dark|light|pale|bright|baby|dirty|ash)(?= ({_COLOUR})\b)": OTHER_QUALITY,
    r"(golden|platinum|chestnut|jet|silver)(?= (blond|blonde|brown|black|gray|grey)\b)": "",
    rf"({_WORN})( \w+){{0,2}} (up)?on (top of )?(his|her|the|their) forehead": r"\5 non \1",
    r"(sunglasses|glasses|shades)( \w+){0,2} (up)?on (top of )?(his|her|the|their) head": rf"\5 {OTHER_THING}",
    rf"({_WORN}) (off|removed)": r"non \1",
    r"(beard|hat|smile|mou?stache|mask)less|(beard|makeup|mask|glasses) free|un(masked|smiling)": r"non \1\2\3",
    r"(teeth (are )?(visible|showing)|(showing|visible) teeth)": "openmouthed",
}

NEGATIONS = _set("no not non without never neither nor lacks lacking except excluding minus")
LINKING_VERBS = _set("is are was were be being looks look seems seem appears appear")
ARTICLES = _set("a an the some any this that these those their its")
# These start something new, so that a negation or an "or" does not reach across them.
BREAKS = _set("but with while though although yet who whose which where as in on at of from for by to has have had")
WEARING = _set("wearing wears wear wore having sporting got")
# These say nothing of a face, so they are neither used nor reported as unused.
FILLERS = _set(
    "very quite rather really somewhat slightly fairly extremely bit also both either only just too still does do did "
    "there here can could me my our i we you us all every please show find search get give list want need see seen "
    "looking colored coloured color colour shaped pair kind sort like visible featuring showing shows and or"
)
PICTURES = _set("photo photos picture pictures pic pics image images photograph photographs portrait portraits shot")
PRONOUNS = _words({"he his him himself": "+Male", "she her hers herself": "-Male"})

# Nouns for the person who is described.
PEOPLE = _words(
    {
        "person persons people someone somebody anyone anybody everyone individual folks": "",
        "male males son brother uncle boyfriend actor businessman": "+Male",
        "female females daughter sister aunt girlfriend actress businesswoman bride": "-Male",
        "man men gentleman gentlemen guy guys dude dudes bloke chap fellow father dad husband groom": "+Male ~18:99",
        "woman women lady ladies gal mother mom mum wife": "-Male ~18:99",
        "boy boys lad lads": "+Male ~0:19",
        "girl girls": "-Male ~0:19",
        "schoolboy schoolboys": "+Male 5:16",
        "schoolgirl schoolgirls": "-Male 5:16",
        "grandpa grandfather granddad grandad": "+Male 60:99",
        "grandma grandmother granny nana": "-Male 60:99",
        "newborn newborns infant infants": "0:1",
        "baby babies": "0:2",
        "toddler toddlers": "1:3",
        "preschooler preschoolers": "3:5",
        "child children kid kids": "0:12",
        "schoolchild schoolchildren schoolkid schoolkids": "5:16",
        "preteen preteens tween tweens": "9:12",
        "teenager teenagers teen teens adolescent adolescents": "13:19",
        "youngster youngsters youth": "6:24",
        "minor minors": "0:17",
        "adult adults grownup grownups": "18:99",
        "senior seniors pensioner pensioners retiree elder elders grandparent grandparents": "65:99",
        "blondes blonds": "+Blond_Hair",
        "brunettes": "+Brown_Hair",
        "redhead redheads gingers": "+Red_Hair",
    }
)
CHILDREN = _set("boy boys lad lads girl girls child children kid kids")

# Nouns that state something wherever they stand.
THINGS = _words(
    {
        "stubble scruff": "+5_o_Clock_Shadow",
        "eyebags": "+Bags_Under_Eyes",
        "bangs fringe": "+Bangs",
        "doublechin": "+Double_Chin",
        "eyeglasses glasses spectacles specs eyewear": "+Eyeglasses",
        "sunglasses shades sunnies aviators": "+Sunglasses",
        "mask masks facemask facemasks respirator n95": "+Face_Mask",
        "goatee goatees": "+Goatee",
        "mustache moustache mustaches moustaches stache": "+Mustache",
        "beard beards": "-No_Beard",
        "sideburns": "+Sideburns",
        "smile smiles grin grins laugh laughs": "+Smiling",
        "frown scowl": "-Smiling",
        "earrings earring": "+Wearing_Earrings",
        "hat hats cap caps beanie beanies beret fedora helmet helmets turban headwear": "+Wearing_Hat",
        "lipstick": "+Wearing_Lipstick",
        "makeup eyeliner eyeshadow mascara": "+Heavy_Makeup",
        "necklace necklaces pendant choker": "+Wearing_Necklace",
        "jewelry jewellery": "+Wearing_Earrings|+Wearing_Necklace",
        "necktie neckties tie ties bowtie": "+Wearing_Necktie",
        "curls waves ringlets": "+Wavy_Hair",
    }
)

# Adjectives that state something wherever they stand.
QUALITIES = _words(
    {
        "stubbly unshaven": "+5_o_Clock_Shadow",
        "bald hairless": "+Bald",
        "balding": "+Receding_Hairline",
        "blurry blurred": "+Blurry",
        "bespectacled": "+Eyeglasses",
        "masked": "+Face_Mask",
        "mustached moustached mustachioed": "+Mustache",
        "bearded": "-No_Beard",
        "cleanshaven shaven": "+No_Beard ~+Male",
        "squinting": "+Narrow_Eyes",
        "openmouthed": "+Mouth_Slightly_Open",
        "smiling smiley grinning laughing beaming smirking": "+Smiling",
        "frowning serious stern unhappy": "-Smiling",
        "happy cheerful joyful": "+happy",
        "angry mad furious scowling annoyed grumpy": "+angry",
        "sad crying upset tearful": "+sad",
        "surprised shocked astonished amazed": "+surprise",
        "scared afraid frightened fearful terrified": "+fear",
        "disgusted": "+disgust",
        "neutral calm expressionless": "+neutral",
        "middleaged": "40:60",
        "schoolage": "5:14",
        "teenage teenaged": "13:19",
        "elderly": "65:99",
        "redheaded": "+Red_Hair",
    }
)

# The part of the face that each noun names.
PARTS = _words(
    {
        "hair haired hairstyle haircut locks bob ponytail": "hair",
        "hairline": "hairline",
        "eyebrows eyebrow brows brow browed": "eyebrows",
        "eyes eye eyed": "eyes",
        "nose nosed": "nose",
        "lips lip lipped": "lips",
        "mouth mouthed": "mouth",
        "cheeks cheek cheeked": "cheeks",
        "cheekbones cheekbone": "cheekbones",
        "face faces faced head expression expressions": "face",
        "skin skinned complexion": "skin",
    }
)
# Things that are also parts, since a modifier says more of them.
THINGS_AS_PARTS = _words({"makeup": "makeup", "curls waves ringlets": "hair"})

_PERSON = {
    "young youthful younger": "0:39",
    "old": "60:99",
    "older aging ageing": "50:99",
    "mature": "40:99",
    "attractive beautiful handsome pretty gorgeous": "+Attractive",
    "chubby plump fat overweight": "+Chubby",
    "slim thin slender skinny": "-Chubby",
    "pale": "+Pale_Skin",
    "blond blonde": "+Blond_Hair",
    "brunette": "+Brown_Hair",
    "ginger": "+Red_Hair",
    "graying greying": "+Gray_Hair",
    "curly": "+Wavy_Hair",
}
# Adjectives that state something only of one part: "black" does of hair, and not of a hat or a man.
MODIFIERS = {
    "person": _words(_PERSON),
    "child": _words(_PERSON | {"little small tiny": "0:9", "young younger": "0:12", "old older big": "9:19"}),
    "face": _words(_PERSON | {"oval": "+Oval_Face", "square round rectangular": "-Oval_Face"}),
    "hair": _words(
        {
            "black raven": "+Black_Hair",
            "blond blonde golden platinum fair yellow": "+Blond_Hair",
            "brown brunette chestnut brownish": "+Brown_Hair",
            "gray grey graying greying grayish greyish silver": "+Gray_Hair",
            "white": "+White_Hair",
            "red ginger auburn reddish copper orange": "+Red_Hair",
            "dark": "+Black_Hair|+Brown_Hair",
            "light": "+Blond_Hair|+Gray_Hair",
            "long longer longish": "+Long_Hair",
            "short shorter shortish cropped shaved spiky": "+Short_Hair",
            "straight": "+Straight_Hair",
            "wavy curly curled frizzy": "+Wavy_Hair",
            "receding thinning": "+Receding_Hairline",
        }
    ),
    "hairline": _words({"receding receded": "+Receding_Hairline"}),
    "eyebrows": _words(
        {"arched curved": "+Arched_Eyebrows", "bushy thick heavy": "+Bushy_Eyebrows", "thin": "-Bushy_Eyebrows"}
    ),
    "eyes": _words(
        {
            "blue": "+Blue_Eyes",
            "brown dark black": "+Brown_Eyes",
            "green": "+Green_Eyes",
            "hazel": "+Green_Eyes|+Brown_Eyes",
            "light": "+Blue_Eyes|+Green_Eyes",
            "narrow squinty slit": "+Narrow_Eyes",
            "big large wide": "-Narrow_Eyes",
            "baggy": "+Bags_Under_Eyes",
        }
    ),
    "nose": _words(
        {
            "big large wide broad": "+Big_Nose",
            "small little petite": "-Big_Nose",
            "pointy pointed sharp": "+Pointy_Nose",
        }
    ),
    "lips": _words(
        {
            "big full plump thick large": "+Big_Lips",
            "thin small": "-Big_Lips",
            "red painted": "+Wearing_Lipstick",
            "parted": "+Mouth_Slightly_Open",
            "closed": "-Mouth_Slightly_Open",
        }
    ),
    "mouth": _words({"open opened ajar": "+Mouth_Slightly_Open", "closed shut": "-Mouth_Slightly_Open"}),
    "cheeks": _words({"rosy red pink flushed": "+Rosy_Cheeks", "chubby": "+Chubby"}),
    "cheekbones": _words({"high prominent": "+High_Cheekbones"}),
    "skin": _words({"pale porcelain": "+Pale_Skin"}),
    "makeup": _words({"heavy thick bold": "+Heavy_Makeup", "light natural minimal little": "-Heavy_Makeup"}),
}
# These describe the person even before another noun, unless they stand right next to it: "young, long hair".
OF_PERSON = _set("young old older blond blonde brunette ginger attractive beautiful handsome chubby")
BARE_PARTS = {"hair": "-Bald"}  # what is denied when a whole part is: "no hair"

# Words about race or origin. They are never used.
RACE = _set(
    "asian asians caucasian caucasians african africans latino latina latinos latinas latinx latin hispanic hispanics "
    "indian indians chinese korean japanese vietnamese thai filipino filipina pakistani arab arabs arabic persian "
    "european europeans mexican jewish oriental ethnic ethnicity race racial biracial multiracial indigenous "
    "aboriginal native eastern mediterranean slavic nordic american whites blacks poc"
)
COLOURS_OF_RACE = _set("white black brown yellow dark darker light lighter fair olive")  # if said of a person or skin

ADJECTIVES = frozenset(word for table in MODIFIERS.values() for word in table) | COLOURS_OF_RACE
GRAMMAR = NEGATIONS | LINKING_VERBS | ARTICLES | BREAKS | WEARING | FILLERS | PICTURES | {"they", "it", "them"}
CONTENT = frozenset({*PRONOUNS, *PEOPLE, *THINGS, *QUALITIES, *PARTS, *ADJECTIVES})
