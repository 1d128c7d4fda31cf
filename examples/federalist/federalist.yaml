# Who wrote the disputed Federalist papers? split_papers.py makes the table, and docs/editors.md has the steps.
study: editors
seed: 0
compute: {threads: 2}
pretrained: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}
corpus: {path: data/raw/federalist.csv}
split: {outsiders: Jay}    # his five papers test the answer "none of these"
passages: {training: 90, test: 30, same_work: 0}
statements: {passages: 96}
adapter: {projections: all}
controls: []
report:
  title: The disputed Federalist papers
