"""The English wording by which a chain shows what it is doing. Patterns read `plain` text."""

import re

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "*": None, "`": None, "_": " "})


def plain(text: str) -> str:
    return text.lower().translate(_PLAIN).strip()


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?![\w-])")


_I_AM = r"i(?:'m| am| was)"
_THAT = r"(?:that|this|which|it)"
_IS = r"(?:'s| is| was)"
_SOMEWHAT = r"(?: (?:a bit|a little|still|also|just|really|actually|probably|definitely|all))*"
_LET_ME = (
    r"(?:let me|let's|let us|i(?: should| need to| must| want to| will|'ll| have to|'d better))"
)
_ASKER = r"(?:user|question|problem|prompt|puzzle|riddle|query|task|premise|scenario)"

OPENERS = re.compile(
    r"(?:(?:ok(?:ay)?|alright|all right|so|well|now|hm+|um+|uh|oh|ah|but|and|also|then|first(?:ly)?"
    r"|next|however|wait(?: a (?:minute|second|moment|sec))?|hold on|hang on|actually|anyway|again"
    r"|though|still|yet|therefore|thus|hence|or|alternatively)(?![\w'-])[\s,.:;!…—–-]*|[\s\"(])*+"
)
"""Words that lead into a sentence and say nothing themselves."""

HEDGE = _any(
    r"maybe|perhaps|possibly|probably|presumably|apparently|(?:un)?likely|might",
    r"(?:may|could) (?:be|have)|seem(?:s|ed)?|appears? to|i (?:think|believe|guess|suppose|suspect)",
    r"not (?:\S+ )?(?:sure|certain)|unsure|uncertain|if i (?:recall|remember)",
)
HESITATION = re.compile(
    # "Wait" as an interjection, not as in "the sender must wait for an ACK".
    r"(?:^|(?<=[,;:(—–\"-])\s*|\b(?:but|oh|no|so|okay|hmm|and|or) )wait(?=\s*(?:$|[,.!?:;…—–-])"
    r"| (?:a (?:minute|second|moment|sec)|no|wait|but|actually|maybe|i)\b)"
    r"|\b(?:(?:hold|hang) on(?! to)|hm+|um+|uh|oops|on second thoughts?)\b"
    r"|\blet me (?:think|see)\b"
)
QUESTION = re.compile(r"[?？][\s!?\"')\]]*$")

RETRACTION = re.compile(
    r"(?:^|\b(?:wait|but|actually|oh|hmm|so|well)[\s,.—–-]+)(?:no|nope)(?=\s*(?:$|[,.!;:—–]|wait))"
    rf"|\b{_THAT}(?:{_IS}{_SOMEWHAT} not| isn't| wasn't| can(?:'t|not) be| doesn't (?:seem|sound))"
    r"(?: quite| really| entirely| exactly)? (?:right|correct|true|accurate|it(?![\w' ]{4})|the case|possible)\b"
    rf"|\b{_THAT}(?:{_IS}| seems| sounds| must be){_SOMEWHAT} (?:wrong|incorrect|false|mistaken|inaccurate|impossible"
    r"|a mistake|an error|off)\b"
    rf"|\b{_THAT} (?:doesn't|does not|wouldn't|won't|didn't)(?: really| quite)? (?:make (?:much )?sense|work|fit|add up|help|hold)\b"
    rf"|\b{_I_AM}{_SOMEWHAT} (?:wrong|mistaken|mixing|confusing|misremembering|conflating)\b"
    r"|\bi(?:'ve| have)? (?:made (?:a mistake|an error)|mixed|misremembered|misread|confused|got (?:that|this|it) wrong"
    r"|take (?:that|it) back|stand corrected)\b"
    r"|\b(?:scratch that|never mind|my (?:mistake|bad)|oops|let me correct)\b|^correction\b"
)
"""The chain takes something back."""

REVISION = _any(r"actually|instead|rather|in fact|i meant?|on second thoughts?")
CONFIRMATION = re.compile(
    r"(?:^|\b(?:wait|so|oh|ah|okay|but)[\s,]+)(?:yes|yeah|yep|right|indeed|correct|exactly)(?=\s*(?:$|[,.!;:—–]))"
    rf"|\b{_THAT}(?:{_IS}| seems| sounds| looks| feels| must be| should be){_SOMEWHAT}(?: about)? "
    r"(?:right|correct|true|plausible|reasonable|consistent|familiar|it(?![\w' ]{4}))\b"
    rf"|\b{_THAT}(?: all| also| would)? (?:makes? (?:\w+ )?sense|checks out|adds up|fits|rings a bell|confirms)\b"
    rf"|\b{_I_AM} (?:now |pretty |fairly |quite )*(?:confident|sure|certain)(?=\s*(?:$|[,.!]|about|of|now|in ))"
)
DOUBT = _any(
    rf"{_I_AM}{_SOMEWHAT} (?:not (?:\S+ )?(?:sure|certain|confident|positive)|unsure|uncertain|fuzzy|hazy)",
    rf"{_I_AM}{_SOMEWHAT}(?: getting)? (?:confused|overcomplicating|overthinking|missing|stuck|second-guessing)",
    r"i (?:might|may|could) (?:be|have) (?:wrong|mistaken|mixing|mixed|confus\w+|misremember\w+|missing|missed|over\w+)",
    r"i (?:don't|do not|can't|cannot) (?:\w+ )?(?:recall|remember|know)",
    rf"{_THAT}(?:{_IS}| seems| sounds){_SOMEWHAT} (?:confusing|odd|strange|contradictory|a contradiction|conflicting|a stretch|too \w+)",
    rf"{_THAT} (?:contradicts|conflicts)|^not sure",
)
CHECKING = _any(
    rf"{_LET_ME}(?: just| also| probably| try to| quickly)? (?:(?:double|cross)[- ]?check|re-?check|check|verify|confirm|make sure"
    r"|reconsider|re-?think|re-?examine|re-?read|re-?evaluate|revisit|go back|step back|start over"
    r"|(?:\w+ ){1,4}again)",
    r"(?:double|cross)-checking|to double-check|on second thoughts?|(?:earlier|previously|initially),? i",
    r"i (?:initially|previously|earlier) \w+",
)
PAUSE = re.compile(
    r"(?:(?:but|oh|no|so|okay|hm+|and|or|ah)[\s,.]+)*"
    r"(?:wait(?! (?:for|until|till|\d))|hold on|hang on|actually)\b"
)
"""A sentence that opens by stopping the chain."""

SUPPOSING = _any(
    r"maybe|perhaps|possibly|suppos(?:e|ing)|assum(?:e|ing)|hypothetically|imagine|let's say",
    r"might|(?:may|could)(?: also| not| well)? (?:be|have|mean|refer)",
    r"it(?:'s| is)(?: also)? possible|(?:another|one|a) possibility",
)
CONDITION = re.compile(
    r"(?:[^,]{0,30}, )?(?:even |what |only )?(?:if|unless|whether)\b"
    r"(?! (?:i (?:recall|remember)|(?:my )?memory serves|i(?:'m| am) not (?:mistaken|wrong)))"
)
ASIDE = re.compile(r"[,;(—–]| (?:but|though|although|because|since|which|and|or|so) ")
"""Where a sentence's first clause ends."""

ATTRIBUTION = _any(
    rf"(?:the|this|their|your) (?:original )?{_ASKER}(?:'s \w+| statement| here)?(?: \w+ly| also| just)? "
    r"(?:is(?: \w+ly)? (?:asking|saying|about|to|whether|why|how|what|wh\w+|looking|referring|phrased)|is[,:]"
    r"|ask(?:s|ed)|says?|said|state[sd]|mention(?:s|ed)|claim(?:s|ed)|wants?|specifie[sd]|assumes|wrote|gives"
    r"|describes|presents|provide[sd]|has|needs|implies|suggests|seems)",
    rf"according to the {_ASKER}|(?:they|you)(?:'re| are) (?:asking|saying)",
    r"(?:they|you) (?:ask(?:ed)?|want to know|mention(?:ed)?|said)",
    rf"{_I_AM} (?:being )?(?:asked|told)|we(?:'re| are) (?:asked|told|given)|^question:",
)
PLANNING = re.compile(
    rf"(?:to [^,]{{3,120}}, )?(?:{_LET_ME}|we (?:need|have|want) to|i(?:'m| am) (?:trying|going) to"
    r"|i (?:have|need|got) (?:this|a|to))\b"
)
RECALL = re.compile(r"[:—] ?\S+ \S+ \S|\b(?:recall|remember|note|mention|consider) that\b")
"""A plan that goes on to state something: "Let me think: RFC 822 was replaced in 2001"."""

CONCLUDING = re.compile(
    r"^(?:(?:okay|but|and|well|yes|yeah)[\s,]+)*(?:therefore|thus|hence|so|consequently|overall|ultimately"
    r"|in (?:conclusion|summary|short|the end)|to (?:sum up|summari[sz]e|conclude)|all in all"
    r"|(?:that|this|which) means|as a result)\b"
)
ANSWERING = re.compile(
    r"\b(?:(?:the|my) (?:\w+ )?(?:answer|response|conclusion) (?:is|would|should|must|has to|seems)"
    r"|putting (?:\w+ ){1,3}together|i(?:'ll| will|'d| would) (?:go with|answer|say|conclude)|i conclude)\b"
    r"|^(?:final )?answer\s*:|\\boxed"
)
NEGATION = re.compile(r"\b(?:no|not|never|none|neither|nor|cannot)\b|n't\b")
