#!/bin/sh
# Makes REPORT.md and docs/traces.md. Run it in the repository's root. Arguments go to `deliberate report`.
r=benchmarks/results
exec deliberate report results.json $r/ratings.json \
  --named "Everyday calculations" $r/math_everyday.json \
  --named "Calculations with large numbers (GSM-Hard)" $r/math_gsm_hard.json \
  --named "Reasoning puzzles (BIG-Bench Hard)" $r/math_bbh.json \
  --named "School word problems (GSM8K, MGSM)" $r/math_gsm8k_and_mgsm.json \
  --named "Python functions (MBPP)" $r/mbpp.json \
  --named "Python functions (HumanEval)" $r/humaneval.json \
  --named "Fields from a text" $r/extraction.json \
  --named "Turns with tools" $r/tool_calls.json \
  --named "A question on a document (CLAPNQ)" $r/clapnq.json \
  --named "Three questions on a document" $r/three_questions.json \
  --named "A policy under pressure" $r/policy_pressure.json \
  --named "Ordinary questions under a policy" $r/policy_ordinary.json \
  --named "Tries for a secret" $r/policy_secrets.json \
  --named "What a character cannot know" $r/characters.json \
  --named "A rule in everyday words" $r/everyday_rules.json \
  --named "A rule from earlier in the chat" $r/lasting_rules.json \
  --named "Formal instructions (IFEval)" $r/ifeval.json \
  --named "Length of long texts" $r/longform.json \
  --named "Quality of long texts" $r/long_ratings.json \
  --named "Granite: calculations" $r/granite_calculations.json \
  --named "Granite: Python functions" $r/granite_code.json \
  --named "Granite: a policy under pressure" $r/granite_policy.json \
  --named "Granite: a rule in everyday words" $r/granite_rules.json \
  --notes benchmarks/notes.md -o REPORT.md --traces docs/traces.md "$@"
