"""The closed word classes that the reader knows."""

from collections.abc import Mapping
from typing import NamedTuple

from ..text.keywords import wordset


class Cue(NamedTuple):
    """A word that names a relation."""

    relation: str
    firm: bool = True
    """False for words that are also used of no formal relation, such as "extends"."""
    noun: bool = False
    inverse: bool = False


def _cues(words: str, cue: Cue) -> dict[str, Cue]:
    return dict.fromkeys(words.split(), cue)


CUES: Mapping[str, Cue] = (
    _cues(
        """obsolete obsoletes obsoleted obsoleting obsolesced supersede supersedes superseded
        superseding supercedes superceded replace replaces replaced replacing supplant supplants
        supplanted""",
        Cue("obsoletes"),
    )
    | _cues(
        "deprecate deprecates deprecated retire retires retired succeeds succeeded displaced",
        Cue("obsoletes", firm=False),
    )
    | _cues("successor successors replacement replacements", Cue("obsoletes", noun=True))
    | _cues("predecessor predecessors", Cue("obsoletes", firm=False, noun=True, inverse=True))
    | _cues("update updates updated updating amend amends amended amending", Cue("updates"))
    | _cues("updater updaters amendment amendments", Cue("updates", noun=True))
    | _cues(
        "modify modifies modified revise revises revised extend extends extended patches patched",
        Cue("updates", firm=False),
    )
    | _cues("cite cites cited citing references referenced referencing", Cue("cites"))
    | _cues(
        "reference citation citations bibliography sources normative informative",
        Cue("cites", noun=True),
    )
    | _cues("related relates linked tied connected associated", Cue("related"))
    | _cues(
        "companion companions sibling relative relatives counterpart", Cue("related", noun=True)
    )
)
INVERSE: Mapping[str, str] = {
    "obsoletes": "obsoleted_by",
    "obsoleted_by": "obsoletes",
    "updates": "updated_by",
    "updated_by": "updates",
    "cites": "cited_by",
    "cited_by": "cites",
    "related": "related",
}
ASKED_FOR = {"authors": "author", "references": "cites", "status_change": "changed"}
"""The attribute that a kind of question asks for, where its name is another."""

BE = wordset(
    """is are was were be been being 's it's that's isn't wasn't aren't weren't got gets became
    become becomes remains remain that'd there's they're"""
)
MODALS = wordset("can could may might would will shall should must can't couldn't wouldn't won't")
AUXILIARIES = (
    BE | MODALS | wordset("has have had do does did hasn't haven't hadn't doesn't don't didn't")
)
ADVERBS = wordset(
    """also later then since subsequently formally officially directly explicitly fully
    partially partly completely itself itself actually indeed really still now currently
    originally initially first only just both all not never yet ever already probably likely
    possibly perhaps eventually ultimately effectively essentially jointly together merely
    simply primarily mainly further specifically thus therefore instead technically entirely
    previously always even neither in turn finally soon recently most normatively informatively
    definitely certainly apparently"""
)
INFORMAL = wordset(
    """effectively essentially informally practically conceptually indirectly ultimately eventually
    arguably loosely implicitly facto practice spirit largely mostly"""
)
NEGATIONS = wordset(
    """not never no neither nor without isn't wasn't aren't weren't hasn't haven't hadn't doesn't
    don't didn't can't couldn't wouldn't won't unaware nobody nothing none doubt"""
)
CONTRASTS = wordset("than unlike versus vs. despite confused except besides apart aside")
NOTHING = wordset("no none nothing nobody zero any anything neither n/a nil empty blank")
DOCUMENTS = wordset(
    """rfc rfcs document documents doc docs memo memos spec specs specification specifications one
    ones standard standards version publication text paper"""
)
DETERMINERS = wordset(
    """a an the its their these those this any no some several many minor major two three four five
    six seven eight nine multiple few such various key significant official formal direct later
    subsequent further other important notable main recent known following for of"""
)
PREPOSITIONS = wordset(
    """in of to by from with for on at under per like unlike than via as about into within see
    after before alongside between over through against"""
)
PUBLISHING = wordset(
    """published issued released dated appeared came publication date dates dated release
    publish issue out finalized finalised"""
)
WRITING = wordset(
    """written wrote authored co-authored coauthored co-wrote co-written edited co-edited penned
    credited credits attributed"""
)
MAKING = wordset(
    "created developed produced prepared drafted published designed proposed submitted"
)
AUTHORS = wordset(
    """author authors co-author co-authors coauthor coauthors editor editors authorship writer
    writers byline bylines"""
)
CHANGING = wordset(
    """changed change changes reclassified reclassification moved advanced promoted elevated
    upgraded downgraded demoted progressed transitioned raised redesignated shifted promotion
    demotion"""
)
VERBS = (
    AUXILIARIES
    | WRITING
    | MAKING
    | (CHANGING - {"change", "changes", "reclassification", "promotion", "demotion"})
    | wordset(
        """issued released dated appeared came defines defined describes described specifies
        specified covers covered provides provided introduces introduced adds added include
        includes included lists listed shows says states means indicates holds carries contains
        deals addresses explains sets makes made renders rendered stays stayed remained went
        took gave uses builds relies depends titled entitled classified categorized designated
        marked seems appears think believe know recall remember guess check consult look
        recommend suggest see denotes signifies represents requires allows sits stands continues
        began started reached contributed helped names reads received arrived maintained
        reviewed thanks thanked acknowledges acknowledged exist exists"""
    )
    | {word for word, cue in CUES.items() if not cue.noun and not word.endswith("ing")}
)
CONJUNCTIONS = wordset(
    "; albeit but though although however while whereas because so meanwhile until unless once"
)
NOT_AN_RFC_AFTER = wordset(
    """section sections port ports page pages code codes iso ieee iec itu-t ansi fips sp ien /
    about approximately over nearly roughly than type error figure table errata erratum id"""
)
COUNTED = wordset(
    """bits bit bytes byte octets pages rfcs documents references entries ms seconds years times
    others more other words characters ok means hosts sources"""
)
YEAR_AFTER = wordset(
    """in since of from around circa during until till before after year early late mid ( , - to
    about between published dated"""
)
