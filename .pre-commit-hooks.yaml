# The hooks take no file names: those would override the skills list in
# .tokenstamp.toml, and a change to that file can affect every skill.
- id: tokenstamp-check
  name: Check the token stamps and budgets of skills
  description: Fails if a skill's measured_tokens stamp is stale or missing, or a budget is exceeded.
  entry: tokenstamp check --quiet
  language: golang
  always_run: true # any file of a skill can exceed a budget
  pass_filenames: false
  minimum_pre_commit_version: 3.0.0

- id: tokenstamp-write
  name: Restamp skills
  description: Makes each skill's measured_tokens stamp current.
  entry: tokenstamp write
  language: golang
  files: (^|/)(SKILL\.md|\.tokenstamp\.toml)$
  pass_filenames: false
  minimum_pre_commit_version: 3.0.0
