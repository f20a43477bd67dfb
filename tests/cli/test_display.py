"""What the command says of an answer's rules."""

from deliberate_decoding import Finished, RequirementResult, Result
from deliberate_decoding.cli.display import Display


def test_each_rule_is_shown_with_its_verdict_and_its_source(capsys):
    rules = [
        RequirementResult("Use no commas", True, "No\ncommas."),
        RequirementResult("Rhyme", None, "Make it rhyme."),
        RequirementResult("Is it kind?", False),
    ]
    Display().show(event for event in [Finished(Result(requirements=rules))])
    assert capsys.readouterr().err.splitlines() == [
        'Met: Use no commas (from "No commas.")',
        'Not checked: Rhyme (from "Make it rhyme.")',
        "Warning: not met: Is it kind?",
    ]
