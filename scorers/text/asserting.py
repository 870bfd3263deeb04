"""The part of a sentence that its writer stands by: no condition, hearsay or earlier belief."""

import re

from .markup import blanked

_THAT = r"(?:\ that(?!\ (?:one|is|was|document|rfc(?!\ ?\d))\b))?"
_COMMITS = (
    r"i(?:'d|'ll|'m|\ would|\ will|\ am)\ (?:going\ to\ )?"
    r"(?:(?:go|going|stay|staying|stick|sticking)\ with|settl(?:e|ing)\ on|answer)"
    r"|i(?:\ lean|'m\ leaning)\ towards?|(?:my\ )?best\ guess\ (?:is|would\ be)"
)
GUESSING = re.compile(
    rf"\b(?:{_COMMITS}|i(?:'d| would) (?:guess|say|estimate|bet|put|place)|if i had to"
    r"|i (?:\w+ly |do |seem to )?(?:think|believe|suspect|recall|remember)(?! the | no)"
    r"|(?:my|an?) (?:best |rough |educated |reasoned |tentative )(?:guess|estimate|recollection)"
    r"|my (?:guess|estimate|recollection|impression|memory) (?:is|would|says)|my best"
    r"|i(?:'m| am) (?:\w+ly |pretty |quite |most )?(?:confident|sure|certain)"
    r"|(?:is|but|going|working|here's what i have) from memory|from what i|from memory[,:]"
    r"|(?:most|very) likely|probably)\b",
    re.IGNORECASE,
)
"""Words that offer what follows as the writer's answer, however unsure."""
# "Let me check the header: ..." gives what the check found, unless it names a claim to be tested.
_LEAD_IN = re.compile(
    r"""(?:let\ me|let's|i(?:'ll|\ should|\ will|\ need\ to|\ can)|here(?:'s|\ is))
    (?:\ (?!if\b|whether|claim|statement|hypothes|assum|suppos|say|guess|idea|option|possib|premise
      |user|question|prompt|test|imagin|pretend|consider|alternativ|example|scenario|theor|rule
      |quot|said|wrote|not\b|case|candidate|try\b(?!\ to)|doubt|wrong|mistake|error|false|myth
      |incorrect|stories)[\w'-]+){1,10}
    (?::|\ -)\s""",
    re.IGNORECASE | re.VERBOSE,
)
_OPENING = re.compile(
    r"""(?:[\s,:;.!-]*(?:
        (?:hm+|um+|uh+|oh|ah|aha|okay|ok|alright|well|wait|so|but|and|also|now|then|yes|yeah|yep
          |actually|anyway|however|therefore|thus|hence|indeed|first(?=,)|second(?=,)|next(?=,)
          |finally|(?:no|nope|right|sorry|correction|sure|again|hold\ on|hang\ on)(?=\s*[,:!.-])
          |no\ wait|scratch\ that|my\ mistake|i\ was\ wrong(?=\s*[,:;.-])|in\ fact|of\ course
          |in\ (?:summary|short|conclusion)|to\ (?:summari[sz]e|sum\ up|recap)
          |on\ (?:second\ thoughts?|reflection)|putting\ (?:it|this|that)\ (?:all\ )?together
          |(?:that's|that\ is)\ (?:not\ right|wrong|right|incorrect|correct)(?=\s*[,:;-])
          |let\ me\ (?:think|see|recall)(?=\s*[,:.-])|from\ memory|later\ on
          |or\ rather|make\ that|i\ meant?(?!\ (?:to|that)\b)|oops|nah|naturally
          |as\ i\ (?:said|thought|suspected)(?:\ (?:before|earlier))?(?=,)
          |(?:just\ )?to\ (?:(?:double-|re-?)?check|confirm|verify|be\ sure)(?=[,:])
          |my\ (?:first|initial)\ \w+\ (?:stands|was\ right)|having\ [a-z\ ]{1,40}(?=,)
          |i\ have\ (?:a|the|this)\ (?:\w+\ )?
            (?:feeling|memory|recollection|impression|sense|hunch)(?:\ of|THAT)
          |it\ (?:looks|seems|sounds)\ (?:like|as\ (?:if|though))
          |(?:i\ know\ for\ (?:a\ fact|sure)|(?:my\ memory|something)\ (?:says|tells\ me))THAT
          |(?:note|it\ occurs\ to\ me)\ that|i\ want\ to\ say(?!\ that)
          |(?:on|in)\ the\ (?:rfc\ )?(?:index|datatracker)(?=,)
          |as\ a\ result|in\ other\ words|i\ can\ confirm\ that
          |based\ on\ (?:my|what\ i|the\ (?:available\ )?information)[a-z\ ]{0,30}(?=,)
          |(?:as\ of|to\ the\ best\ of|to|according\ to)\ my\ [a-z\ -]{1,30}(?=,)
          |for\ (?:comparison|reference|context|the\ record)|as\ for\ [\w\ ]{1,30}(?=,)
          |(?:checking|thinking|looking|going)\ [a-z\ ]{1,40}(?=,)
          |(?:the|my)\ (?:best\ |final\ )?(?:answer|guess|recollection)\ is\ that
          |(?:my\ )?best\ guess(?:\ is|\ would\ be|:)|as\ far\ as\ i'm\ aware
          |(?:if|as\ far\ as|from\ what|as)\ i\ (?:can\ )?(?:recall|remember|know|understand|tell)
            (?:\ it)?(?:\ (?:correctly|right|rightly))?
          |if\ (?:my\ )?memory\ serves(?:\ me)?(?:\ (?:correctly|right|well))?
          |(?:if\ i'm\ not|if\ i\ am\ not|unless\ i'm)\ mistaken
          |i(?:'m|\ am)\ (?:\w+ly\ |pretty\ |quite\ |almost\ |now\ )?
            (?:sure|certain|confident|positive)(?:\ now)?THAT
          |i\ (?:\w+ly\ |do\ |also\ |now\ |still\ )?(?:seem\ to\ )?
            (?:think|believe|recall|remember|know|reali[sz]e)(?:\ now)?(?:\ reading)?THAT
          |i(?:'d|'ll|\ would|\ will)\ (?:say|answer|conclude|guess)THAT|COMMITS
          |(?:that|this|which)\ (?:means|confirms)THAT|it\ (?:seems|turns\ out)\ that
        )(?![\w'-])))*+[\s,:;.!-]*""".replace("THAT", _THAT).replace("COMMITS", _COMMITS),
    re.IGNORECASE | re.VERBOSE,
)
_SAYS = r"""(?:say|says|said|saying|claim(?:s|ed|ing)?|stat(?:es?|ed|ing)|assum\w+|mention\w*
    |assert\w*|suggest\w*|impl(?:y|ies|ied)|thinks?|thought|believ\w+|list(?:s|ed)?
    |ask\w*\b(?!\ about)|wants?\b(?!\ to\ know\ about)
    |told|tells?|insists?|presum\w+|presuppos\w+|gives?|cites?|writes?|wrote|has\ it)"""
_VOUCHING = r"""not(?:e|ing)|you|clear|true|know|recall\w*|remember\w*|think|believe|sure|confident
    |certain|means|confirm\w*|shows?|states|says|appears|seems|given|now|so|realize|conclude|fact
    |likely|probable|see|out|is|and|but|rfcs?|ones?|documents?"""
"""What may come before "that RFC 5 ..." without disowning it."""
# What follows one of these is supposed, reported or no longer believed.
_DISOWNS = r"""
        suppos(?:e|ing|edly)(?<!i\ suppose)|imagine|pretend|hypothetically|alleged\w*|reportedly
      | (?:people(?!\ who)|some(?:one|body)|others|colleague|friend
          |(?:some|a|one|many)\ (?:\w+\ )?(?:sources?|sites?|blogs?|pages?|posts?))
        \ (?:\w+\ ){0,2}?(?:says?|said|claim(?:s|ed)?|thinks?|thought|believ\w+|assum\w+|insists?)
      | according\ to\ (?:the\ (?:user|question|prompt|premise)|you|some\w*)
      | i(?:'d|'ve)?\ (?:\w+\ ){0,2}?(?:thought|assumed|believed|claimed|was\ thinking
        |misremembered|mistook)
      | (?:my|the)\ (?:first|initial|earlier|previous)\ (?:\w+\ )?(?:thought|guess|instinct|claim
        |answer|recollection|statement)
      | (?:claim|idea|notion|myth|misconception|belief|statement|premise|rumou?r)\ (?:is\ )?that
      | (?:wrong|mistaken?|incorrect|tempting|tempted)\ (?:to|that)"""
_DISOWNED = re.compile(
    rf"""\b(?:{_DISOWNS})\b.{{0,300}}?
    (?=[.!?;](?:\s|$)|\n|\ -\ |$
      |\b(?:but|however|whereas|yet|(?:al)?though)\b|,\ (?:it|i|the)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
# From one of these words on, the sentence is not the writer's own firm assertion.
_LEAVES = re.compile(
    rf"""\b(?:
        {_DISOWNS}
      | if(?!\ (?:i\ (?:recall|remember)|(?:my\ )?memory|i'm\ not\ mistaken))|unless|whether
      | suppose|assum(?:e|ing|ption)|let's\ say
      | maybe|perhaps|possibly|possible\ that|possibility|otherwise
      | in\ (?:that|this|which)\ (?:case|scenario)|on\ that\ (?:view|reading)|by\ that\ logic
      | (?:might|could|(?-i:may))(?=\ (?:\w+ly\ |also\ |not\ |well\ )?(?:be|have|obsolete|update
        |replace|supersede)\b)|would(?:n't)?\ (?:have|mean|make|imply)|should\ have|had\ it\ been
      | (?:user|question|prompt|premise|you|people(?!\ who)|some(?:one|body)?|others
          |colleague|friend|they|he|she
          |(?:some|a|one|many)\ (?:sources?|sites?|blogs?|pages?|posts?))
        (?:'s|'re)?\ (?:\w+\ ){{0,2}}?{_SAYS}(?!\ (?:it|this|rfc\ ?\d+)\W*(?:$|in\b|with\b))
      | i(?:'d|'ve)?\ (?:\w+\ ){{0,2}}?(?:said|guessed|wrote|stated|wonder\w*|took)
      | (?!(?:{_VOUCHING})\b)[a-z]+\ that(?=\ rfc\ ?\d)|^had\ (?:rfc|\d)|respectively
      | (?:option|candidate|hypothesis|alternative|(?:one|another)\ guess)(?:\ \w)?(?=:|\ is\b)
      | ^(?:(?:here's|here\ is|an?|the|one|another)\ ){{0,2}}(?:\w+\ )?(?:wrong|false|incorrect
        |mistake|error|claim|myth|statement|example|premise)(?:\ \w+)?(?=:)
      | (?:possibilities|options|stories|scenarios|hypotheses|alternatives|guesses)(?=:)
      | (?:don't|do\ not|can't|cannot)\ (?:remember|recall)
      | (?:wrong|mistaken?|incorrect|tempting|tempted)\ (?:about|in)
      | (?:not|n't)\ (?:\w+\ )?(?:true|the\ case|sure|certain|clear|confident|say|confirm|verify
        |know|mean)|unsure|uncertain|unclear|doubt\w*|untrue|false\ that|no\ (?:idea|evidence)
      | (?:to|let\ me|let's|should|must)\ (?:\w+[\ -])?(?:check|verify|confirm|figure|find\ out)
    )\b|n't\ (?:\w+\ )?(?:true|sure|certain|say|confirm|verify|know|mean)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_RESUMES = re.compile(
    r";|\b(?:but|however|whereas|yet|(?:al)?though|(?:when )?in (?:fact|reality))\b", re.IGNORECASE
)
_BREAK = re.compile(r"[,(:]| - |\b(?:and|so|because|since)\b")
_TAKEN_BACK = re.compile(
    r"(?:[,(-]|\.\.\.|…|\bbut)\s*(?:no\s*[,-]|(?:no,? |oh,? )?wait\b|sorry\b|i mean\b|or rather\b"
    r"|scratch that|make that|actually,? no\b|or (?:was|is|did) it\b"
    r"|(?:which|that|this)(?:'s| is| was| seems)? "
    r"(?:wrong|incorrect|false|not (?:right|true|correct)|a mistake|can't be|isn't (?:right|true)))"
    r"|[\"']\s*(?:is|was) (?:wrong|incorrect|false|not (?:right|true|correct)|a mistake)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r",? \(?(?:if (?:my )?memory serves(?: me)?|if i (?:recall|remember)|if i'm not mistaken"
    r"|as far as i (?:know|recall|remember)|(?<=[,(] )i (?:think|believe|recall)|iirc)"
    r"(?: correctly| right)?\)?(?=[,.;]|$)|, if any,"
    r"|(?<=\d) (?:sounds|seems|feels|looks) (?:right|correct)(?=\.?$)",
    re.IGNORECASE,
)
_INSERTED = re.compile(
    r"(?:(?<=\bhas)|(?<=\bwas)|(?<=\bis)), "
    r"(?:as far as i (?:know|recall|can tell)|i (?:think|believe)), ",
    re.IGNORECASE,
)
_NOT_BUT = re.compile(r"\bnot ((?:RFC ?)?\d+),? but (?:rather )?((?:RFC ?)?\d+)(?=\.?$)")
_GOES_ON = re.compile(r"(?:maybe|perhaps|possibly) \w|let|not |to ", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"\n]{1,300}"')


def without_disowned(text: str) -> str:
    """Plain text, with spaces where it supposes, reports or recalls an earlier belief.

    What it only doubts stays: that is a guess to a grader, though too weak for `asserted_part`.
    """
    return _DISOWNED.sub(lambda found: " " * len(found[0]), text)


def asserted_part(sentence: str) -> str:
    """Plain text, without opening words such as "Hmm, I recall that". It may be empty."""
    text = _unopened(" ".join(blanked(sentence).split()))
    if lead_in := _LEAD_IN.match(text):
        text = _unopened(text[lead_in.end() :])
    text = _NOT_BUT.sub(r"\2, not \1", text)
    text = _HEDGE.sub("", _INSERTED.sub(" ", text))
    if retractions := list(_TAKEN_BACK.finditer(text)):
        text = _unopened(text[retractions[-1].end() :])
    # A title may hold any word.
    masked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    joints = list(_RESUMES.finditer(masked))
    starts, ends = [0, *(j.end() for j in joints)], [*(j.start() for j in joints), len(text)]
    kept = []
    for start, end in zip(starts, ends, strict=True):
        leaves = _LEAVES.search(masked, start, end)
        if leaves or masked[start:end].rstrip(" )\"'").endswith("?"):
            end = _last_break(masked, start, leaves.start()) if leaves else start
        if part := _unopened(text[start:end]).strip(" ,"):
            kept.append(part)
    return "; ".join(kept)


def _last_break(text: str, start: int, leaves: int) -> int:
    """Where the clause before `leaves` ends. A closing ", if so" governs that clause too."""
    closing = text[start:leaves].rstrip().endswith((",", "("))
    if (
        closing
        and not text[start:leaves].rstrip(" ,(").endswith(" and")
        and not _GOES_ON.match(text, leaves)
    ):
        return start
    return max((found.start() for found in _BREAK.finditer(text, start, leaves)), default=start)


def _unopened(text: str) -> str:
    opening = _OPENING.match(text)
    return text[opening.end() :] if opening else text
