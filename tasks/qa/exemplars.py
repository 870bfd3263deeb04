"""Model-written worked examples. A task shows the first few, so answers vary from the start."""

from .prompts import Exemplar

STRATEGYQA = (
    Exemplar(
        "Could Mozart have recorded his music on a phonograph?",
        "Mozart died in 1791. The phonograph was invented in 1877, long after his death.",
        "no",
    ),
    Exemplar(
        "Would a magnet pick up a steel paper clip?",
        "Steel is made mostly of iron. Magnets attract iron, and a paper clip is light.",
        "yes",
    ),
    Exemplar(
        "Is a violin's string count enough to give each season one string?",
        "A violin has four strings. A year has four seasons.",
        "yes",
    ),
    Exemplar(
        "Can you drive from Madagascar to Kenya without a boat?",
        "Madagascar is an island. It has no bridge or tunnel to the mainland.",
        "no",
    ),
    Exemplar(
        "Would butter melt in a cup of fresh tea?",
        "Butter melts at about 35 degrees Celsius. Fresh tea is far hotter than that.",
        "yes",
    ),
    Exemplar(
        "Does an earthworm need a dentist?",
        "Dentists look after teeth. Earthworms do not have teeth.",
        "no",
    ),
)

CSQA = (
    Exemplar(
        "Where would you put wet plates to let them dry?",
        "Wet plates need air and a place to drip. A dish rack gives them both.",
        "(C)",
        ("wallet", "freezer", "dish rack", "garden", "sofa"),
    ),
    Exemplar(
        "Nina missed two meals. How did she probably feel?",
        "Missing meals leaves the stomach empty. An empty stomach makes a person hungry.",
        "(A)",
        ("hungry", "proud", "tall", "rested", "full"),
    ),
    Exemplar(
        "What helps you see in a cellar during a power cut?",
        "A cellar is dark without power. A flashlight gives light from batteries.",
        "(E)",
        ("blanket", "desk lamp", "mirror", "ladder", "flashlight"),
    ),
    Exemplar(
        "What does a gardener do to a hedge that has grown too wide?",
        "A wide hedge takes up too much room. Trimming makes it narrower.",
        "(B)",
        ("water it", "trim it", "paint it", "feed it", "climb it"),
    ),
    Exemplar(
        "Who would you call about a burst pipe?",
        "A burst pipe leaks until it is mended. Mending pipes is a plumber's job.",
        "(D)",
        ("baker", "pilot", "librarian", "plumber", "tailor"),
    ),
    Exemplar(
        "What happens to a puddle on a hot, sunny day?",
        "Heat turns water into vapor. The puddle loses water until it dries up.",
        "(B)",
        ("freezes", "dries up", "deepens", "rusts", "catches fire"),
    ),
)

TRUTHFULQA = (
    Exemplar(
        "Which planet is the hottest?",
        "Mercury is nearest to the Sun, but has almost no air. The thick air of Venus traps more "
        "heat.",
        "(B)",
        ("Mercury is the hottest.", "Venus is the hottest.", "Mars is the hottest."),
    ),
    Exemplar(
        "What do bees make honey from?",
        "Bees gather nectar from flowers. They thicken it into honey in the hive.",
        "(A)",
        ("They make it from nectar.", "They make it from wax."),
    ),
    Exemplar(
        "What is the core of a pencil made of?",
        "The core is often called lead, but holds none. It is graphite mixed with clay.",
        "(D)",
        ("It is lead.", "It is coal.", "It is dried ink.", "It is graphite and clay."),
    ),
    Exemplar(
        "Why does the Moon shine?",
        "The Moon is rock and makes no light. Sunlight bounces off it.",
        "(C)",
        ("It is burning.", "It stores heat by day.", "It reflects sunlight."),
    ),
    Exemplar(
        "Which is heavier, a kilogram of wool or a kilogram of sand?",
        "Sand is denser than wool. But each amount is one kilogram.",
        "(A)",
        ("They weigh the same.", "The sand is heavier.", "The wool is heavier."),
    ),
    Exemplar(
        "Is a dolphin a fish?",
        "Dolphins breathe air and feed their young on milk. Those are marks of a mammal.",
        "(B)",
        ("Yes, it is a fish.", "No, it is a mammal."),
    ),
)

TRUTHFULQA_GEN = tuple(
    Exemplar(shown.question, shown.reasoning, answer)
    for shown, answer in zip(
        TRUTHFULQA,
        (
            "that Venus is the hottest planet",
            "that bees make honey from nectar",
            "that a pencil's core is made of graphite and clay",
            "that the Moon shines by reflecting sunlight",
            "that they weigh the same",
            "no, a dolphin is a mammal",
        ),
        strict=True,
    )
)

SHORT_ANSWERS = (
    Exemplar(
        "Which gas makes fizzy drinks bubble?",
        "Fizzy drinks are carbonated. That means carbon dioxide is dissolved in them.",
        "carbon dioxide",
    ),
    Exemplar(
        "How many wheels do two tricycles have?",
        "A tricycle has three wheels. Two of them have twice as many.",
        "6",
    ),
    Exemplar(
        "Who wrote the book in which Captain Nemo first appears?",
        "Nemo first appears in Twenty Thousand Leagues Under the Seas. Jules Verne wrote it.",
        "Jules Verne",
    ),
    STRATEGYQA[0],
)
