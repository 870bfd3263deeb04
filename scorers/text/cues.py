"""The English wording by which a chain shows what it is doing. Patterns read `plain` text."""

import re

_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "*": None, "`": None, "_": " "})


def plain(text: str) -> str:
    return " ".join(text.lower().translate(_PLAIN).split())


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?![\w-])")


_I_AM = r"i(?:'m| am| was)"
_SAID = r"part|bit|one|claim|premise|guess|idea|date|year|month|title|name|number|status|answer"
_THAT = rf"(?:(?:that|this)(?: (?:last )?(?:{_SAID}))?|it|(?:my|the) (?:date|year|title|guess))"
_IS = r"(?:'s| is| was)"
_QUITE = r"(?: (?:a bit|a little|still|also|just|really|actually|probably|definitely|all|quite))*"
_LET_ME = (
    r"(?:let me|let's(?! encrypt)|let us|i(?: should| need to| must| want to| will|'ll| have to))"
)
_ASKER = (
    r"(?:the|this|their|your) (?:original )?"
    r"(?:user(?! agent)|question|problem|prompt|puzzle|riddle|task|premise|scenario)"
    r"(?:'s \w+| statement| here)?(?: \w+ly| also| just)?"
)
_INTERJECTED = r"(?:^|\b(?:wait|but|actually|oh|ah|hmm|okay|well|hold on|hang on)[ ,.—–-]{1,4})"
_CLAUSE_END = r"(?= ?(?:$|[,.!;:—–]))"

OPENERS = re.compile(
    r"(?:(?:ok(?:ay)?|alright|all right|so|well|now|hm+|um+|uh|oh|ah|but|and|also|then|next"
    r"|first(?:ly)?|however|wait(?: a (?:minute|second|moment|sec))?|hold on|hang on|actually"
    r"|anyway|again|though|still|yet|therefore|thus|hence|or|alternatively|for example)"
    r"(?![\w'-])[ ,.:;!…—–-]*|[ \"(])*+"
)
"""Words that lead into a sentence and say nothing themselves."""

HEDGE = _any(
    r"maybe|perhaps|possibly|probably|presumably|apparently|(?:un)?likely|might",
    r"(?:may|could) (?:be|have)|seem(?:s|ed)?|appears? to",
    r"i (?:think|believe|guess|suppose|suspect)|if i (?:recall|remember)",
    r"not (?:\S+ )?(?:sure|certain)|unsure|uncertain",
)
HESITATION = _any(
    # "Wait" as an interjection, not as in "the sender must wait for an ACK".
    r"(?:^|(?<=[,;:] )|(?<=[(—–\"])|(?:but|oh|no|so|okay|hmm) )wait"
    r"(?= ?(?:$|[,.!?:;…—–])| (?:a (?:minute|second|moment|sec)|no|wait|but|actually|maybe|i)\b)",
    r"(?:hold|hang) on(?! to)|hm{2,}|um+|uh|oops|on second thoughts?|let me (?:think|see)",
)
QUESTION = re.compile(r"[?？][ !?\"')\]]*$")

WITHDRAWAL = _any(
    r"i(?:'ll| will| should|'d better) (?:drop|discard|abandon|withdraw|rule out) (?:it|that|this)",
    r"i(?:'ll| will| should|'d better) (?:leave|set|put|rule) (?:it|that|this)"
    r" (?:\w+ )?(?:out|aside)",
    r"(?:i|and) (?:won't|will not|shouldn't) (?:mention|rely on|claim|include) (?:it|that|this)",
)
"""The chain gives a claim up, and puts nothing in its place."""

RETRACTION = _any(
    rf"{_INTERJECTED}(?:no|nope|nah)(?:{_CLAUSE_END}|(?= wait))",
    rf"{_THAT}(?:{_IS}{_QUITE} not| isn't| wasn't| can(?:'t|not) be| doesn't (?:seem|sound))"
    rf"(?: quite| really| entirely| exactly)? (?:right|correct|true|accurate|the case"
    rf"|(?:it|so|possible){_CLAUSE_END})",
    rf"{_THAT}(?:{_IS}| seems| sounds| must be){_QUITE} "
    rf"(?:wrong|incorrect|false|mistaken|inaccurate|a mistake|an error|reversed"
    rf"|backwards?|too (?:quick|hasty)|a slip|a mix-up|off{_CLAUSE_END})",
    r"the wrong way a?round|not the other way a?round|^sorry(?=, (?!but|i (?:can|don|do not)))",
    r"^or rather|^make that|i (?:don't|do not|no longer) (?:trust|buy|believe) (?:that|this|it)",
    rf"(?:that|this) (?:doesn't|does not|wouldn't|won't|didn't){_QUITE} "
    rf"(?:make (?:much )?sense|add up|(?:work|fit|help|hold)(?: either)?{_CLAUSE_END})",
    rf"^(?:\w+, )*(?:but )?{_THAT} (?:doesn't|does not) (?:fit|match|square with) (?:the|my|what)",
    rf"(?:that|this) (?:{_SAID}) belongs to|i(?: just)? (?:made (?:that|it|this) up|invented that)",
    r"i(?: was| must be| must have been) thinking of (?:another|a different|the wrong)",
    rf"{_I_AM}{_QUITE} (?:wrong|mistaken|mixing|confusing|misremembering|conflating)",
    r"i(?:'ve| have)? (?:made (?:a mistake|an error)|mixed|misremembered|misread|misspoke|confused"
    r"|(?:got|had) (?:\w+ ){1,3}wrong|take (?:\w+ ){0,3}back|stand corrected|retract|withdraw"
    r"|doubt|don't think (?:so|that's))",
    r"(?:scratch|forget|strike|disregard) (?:that|what i)|(?:^|(?<=so ))forget",
    r"ignore what i|^ignore that",
    r"never mind|my (?:mistake|bad)|oops",
    r"let me (?:fix|amend|retract) (?:that|this|my\w*|what i)",
    WITHDRAWAL.pattern,
    r"let me correct|^correction|which is (?:wrong|incorrect|a mistake|not (?:right|correct))",
)
"""The chain takes something back."""

REVISION = _any(
    r"actually|instead|rather|in fact|(?:is|was|it's) really|i meant?|on second thoughts?",
    r"^correction|^make that|then again|should (?:be|have said)",
)
CONFIRMATION = _any(
    rf"{_INTERJECTED}(?:yes|yeah|yep|right|indeed|correct|exactly){_CLAUSE_END}",
    r"(?:(?<=, )|(?<=and )|(?<=^so ))yes(?=,)",
    r"(?:still (?:seems|sounds|looks|feels)|sounds|feels) (?:right|correct|familiar)"
    r"(?! that| to \w+ \w)",
    r"(?:it|that|this) does (?:make sense|seem right|fit)",
    r"i(?:'ll| will) keep (?:it|that)(?! in mind| \w+[.,]?$)",
    r"(?:supports|confirms|matches|fits|(?:agrees|lines up|consistent) with) (?:my|what i)",
    rf"no reason to doubt|{_THAT} (?:still )?(?:holds|stands)(?: up)?{_CLAUSE_END}",
    r"i still (?:think|believe)|as i (?:recalled|remembered|suspected)|does (?:seem|sound) right",
    r"(?:makes me|i(?:'m| am| feel)) (?:more )?comfortable with",
    r"i think that's (?:it|the \w+)(?=[.!]?$)",
    rf"{_THAT}(?:{_IS}| seems| sounds| looks| feels| must be| should be){_QUITE}(?: about)? "
    rf"(?:right|correct|true|plausible|reasonable|consistent|familiar|it{_CLAUSE_END})"
    r"(?! that| to)",
    r"(?:that|this)(?: all| also| would)? "
    rf"(?:makes? (?:\w+ )?sense|checks out|adds up|rings a bell|confirms|fits{_CLAUSE_END})",
    rf"{_I_AM} (?:now |pretty |fairly |quite )*(?:confident|sure|certain)"
    rf"(?:{_CLAUSE_END}| (?:about|of|now|in)| that it is{_CLAUSE_END})",
    r"i was right|as i (?:thought|said)|(?:is|was) indeed",
    r"i(?:'ll| will)? (?:stand by|stick (?:with|to)|stay with)",
)
DOUBT = _any(
    rf"(?:{_I_AM}{_QUITE} |^)(?:not (?:\S+ )?(?:sure|certain|confident|positive)|unsure|uncertain)"
)
UNEASE = _any(
    rf"{_I_AM}{_QUITE}(?: getting)? (?:confused|overcomplicating|overthinking|second-guessing)",
    r"i (?:might|may|could) (?:be|have) (?:wrong|mistaken|mix\w+|confus\w+|misremember\w+)",
    rf"(?:that|this)(?:{_IS}| seems| sounds){_QUITE} "
    r"(?:confusing|odd|strange|contradictory|a contradiction|conflicting|a stretch|too \w+)",
    r"(?:that|this) (?:contradicts|conflicts)",
)
IGNORANCE = re.compile(
    r"(?:(?:unfortunately|as an? [^,]{1,60}), ){0,2}i(?: (?:don't|do not|can't|cannot) (?:\w+ )?"
    r"(?:recall|remember|know|have|provide|access|find|help|assist|browse)"
    r"|(?:'m| am) (?:not able|unable)| (?:would )?(?:recommend|suggest))\b"
    r"|i(?:'m sorry| apologi[sz]e)[^,]{0,40}(?=, but)|please (?!note)|feel free"
)
"""The model speaks of its own limits, or sends the user elsewhere."""

CHECKING = _any(
    rf"{_LET_ME}(?: just| also| probably| try to| quickly)? (?:(?:double|cross)[- ]?check|re-?check"
    r"|(?:check|verify|confirm|make sure)(?! if| whether)|reconsider|re-?think|re-?examine"
    r"|re-?read|re-?evaluate|revisit|go back|step back|start over|(?:\w+ ){1,4}again)",
    r"(?:check|look|think|read|go)ing (?:\S+ ){0,5}(?:again|once more)(?=[,:])",
    r"(?:went|gone|thought) (?:over|through|about) (?:\S+ ){1,3}again|i keep coming back",
    r"^(?:but )?then again|^(?:look|looking|thinking) back",
    r"^as for (?:the|my) (?:first|second|earlier) point",
    r"(?:double|cross)-checking|to double-check|thinking (?:it|that|this) over|^going back",
    r"(?:on|upon) (?:second thoughts?|(?:further )?reflection)|come to think of it",
    r"(?:earlier|previously|initially),? i|i (?:initially|previously|earlier) \w+",
    r"my (?:first|initial|earlier|previous|original) "
    r"(?:thought|guess|answer|claim|statement|instinct|recollection|assumption|conclusion)",
)
PAUSE = re.compile(
    r"(?:(?:but|oh|no|so|okay|hm+|and|or|ah)[ ,.]+)*"
    r"(?:wait(?! (?:for|until|till|\d))|hold on|hang on|actually)\b"
)
"""A sentence that opens by stopping the chain."""

CONTRAST = _any(r"but|actually|no|not|\w+n't|instead|rather")

SUPPOSING = _any(
    r"maybe|perhaps|possibly|suppos(?:e|ing)(?<!i suppose)|assum(?:e|ing)|hypothetically|imagine",
    r"might|(?:may|could)(?: also| not| well)? (?:be|have|mean|refer)|let's say",
    r"it(?:'s| is)(?: also)? possible|(?:another|one|a) possibility|i wonder",
)
CONDITION = re.compile(
    r"(?:[^,]{0,30}, )?(?:even |what |only |because )?(?:if|unless|whether|had it|were it)\b"
    r"(?! (?:any\b|i (?:recall|remember|had to)|(?:my )?memory|i(?:'m| am) not (?:mistaken|wrong)))"
)
ASIDE = re.compile(r"[,;(—–]| (?:but|though|although|because|since|which|and|or|so) ")
"""Where a sentence's first clause ends."""

BUT = re.compile(r"[,;] (?:but|though|although|however|yet)\b")
GUESSING = re.compile(r"\bbut i(?:'ll| (?:do )?(?:think|believe|recall|remember|know))\b")
RECALLING = re.compile(r"i (?:think|believe|recall|remember)\b")

ASKING = _any(
    rf"{_ASKER} (?:is[,:]|ask(?:s|ed)|wants?|needs"
    r"|is(?: \w+ly| just)? (?:asking|about|to|whether|how|wh\w+|looking|referring|phrased))",
    r"the user (?:is|was|has|had|seems|might|may|probably|likely)|my (?:goal|task|job) is",
    r"(?:they|you)(?:'re| are) asking|(?:they|you) (?:asked|want to know)",
    rf"{_I_AM} (?:being )?asked|we(?:'re| are) asked|^question(?=:)",
)
TELLING = _any(
    rf"{_ASKER} (?:is saying|says?|said|state[sd]|mention(?:s|ed)|claim(?:s|ed)|specifie[sd]"
    r"|assumes|wrote|gives|describes|presents|provide[sd]|implies|suggests|notes|tells|reads"
    r"|(?:doesn't|does not) (?:say|mention|specify|state))",
    rf"(?:according to|per|as stated in) {_ASKER}",
    r"(?:they|you) (?:say|said|mention(?:ed)?|claim)|(?:they|you)(?:'re| are) saying",
    rf"{_I_AM} told|we(?:'re| are) (?:told|given)",
)
PLANNING = re.compile(
    rf"(?:to [^,]{{3,120}}, )?(?:{_LET_ME}|we (?:need|have|want) to|i(?:'m| am) (?:trying|going) to"
    r"|i(?:'m| am) supposed to|i (?:just )?(?:need|(?:have|got) (?:this|a|to))"
    r"(?! (?:\w+ )?(?:feeling|memory|recollection|impression|sense|hunch)))\b"
)
STATING = re.compile(
    r"[:—] ?\S+ \S+ \S|\b(?:recall|remember|note|mention|say) that \S+ \S"
    r"|^i want to say (?:it|rfc)\b"
)
"""A plan that goes on to state something: "Let me think: RFC 822 was replaced in 2001"."""

INFERRING = re.compile(
    r"^(?:(?:okay|but|and|well|yes|yeah)[ ,]+)*(?:so|consequently|overall|ultimately|all in all"
    r"|in (?:conclusion|summary|short|the end)|to (?:sum up|summari[sz]e|conclude)"
    r"|(?:that|this|which) (?:means|suggests|implies)|as a result)\b"
    r"|\b(?:therefore|thus|hence)\b|, so (?!that|i\b)"
)
CONCLUDING = _any(r"therefore|thus|hence|in (?:conclusion|summary)")
ANSWERING = re.compile(
    r"\b(?:(?:the|my) (?:\w+ )?(?:answer|response|conclusion)(?:, \w+,)? "
    r"(?:is|would|should|must|has to|seems)|putting (?:\w+ ){1,3}together|i(?:'m| am) going with"
    r"|i(?:'ll| will| would|'d) (?:(?:go|stay|stick) with|settle on|answer|conclude)"
    r"|i conclude)\b|^(?:final )?answer ?:|\\boxed"
)
NEGATION = re.compile(r"\b(?:no|not|never|none|neither|nor|cannot)\b|n't\b")
