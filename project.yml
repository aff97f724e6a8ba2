title: "spacy_hrl: relation extraction by hierarchical reinforcement learning"
description: "Train and score the `hrl_relations` component on a public corpus. See docs/reproduce.md."

vars:
  # nyt10, nyt11, webnlg, conll04, scierc or aste-14res
  corpus: "nyt10"
  # A file in configs/, without its .cfg
  config: "fast"
  seed: 0
  gpu: -1
  # A folder that holds <corpus>/train.json and so on. If empty, the corpus is downloaded.
  data: ""
  # For the `paper` workflow: word vectors, the NYT11-plus file if you have it, and the steps.
  vectors: "en_core_web_md"
  nyt11_plus: ""
  # 0 spends the budget of configs/hrl.cfg.
  warmup_steps: 0
  rl_steps: 200

workflows:
  all:
    - fetch
    - convert
    - train
    - evaluate
  paper:
    - paper-data
    - paper-train
    - paper-tables
  english:
    - english-data
    - english-train
    - english-bundle
    - english-evaluate

commands:
  - name: fetch
    help: "Download the corpus and verify its hashes, or read it from vars.data"
    script:
      - 'python -m scripts.fetch ${vars.corpus} --data "${vars.data}"'
    outputs:
      - "corpus/${vars.corpus}/raw"
    # weasel cannot see whether the files under vars.data changed. Later steps see the copies.
    no_skip: true

  - name: convert
    help: "Convert the corpus to spaCy's format"
    script:
      - "python -m scripts.convert ${vars.corpus}"
    deps:
      - "corpus/${vars.corpus}/raw"
    outputs:
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
      - "corpus/${vars.corpus}/test.spacy"

  - name: train
    help: "Train with a supervised warm-up and then reinforcement learning"
    script:
      - "python -m scripts.train ${vars.corpus} configs/${vars.config}.cfg training/${vars.corpus}-${vars.config}-${vars.seed} --seed ${vars.seed} --gpu-id ${vars.gpu}"
    deps:
      - "assets/corpora.toml"
      - "configs/${vars.config}.cfg"
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
    outputs:
      - "training/${vars.corpus}-${vars.config}-${vars.seed}/model-best"
      - "training/${vars.corpus}-${vars.config}-${vars.seed}/timing.json"

  - name: evaluate
    help: "Score the test set, at the config's threshold and at one chosen on the dev set"
    script:
      - "python -m scripts.evaluate ${vars.corpus} training/${vars.corpus}-${vars.config}-${vars.seed} metrics/${vars.corpus}-${vars.config}-${vars.seed}.json --gpu-id ${vars.gpu}"
    deps:
      - "corpus/${vars.corpus}/raw"
      - "training/${vars.corpus}-${vars.config}-${vars.seed}/model-best"
      - "training/${vars.corpus}-${vars.config}-${vars.seed}/timing.json"
    outputs:
      - "metrics/${vars.corpus}-${vars.config}-${vars.seed}.json"

  - name: paper-data
    help: "Fetch and convert NYT10 and NYT11"
    script:
      - 'python -m scripts.fetch nyt10 --data "${vars.data}"'
      - 'python -m scripts.fetch nyt11 --data "${vars.data}"'
      - "python -m scripts.convert nyt10"
      - "python -m scripts.convert nyt11"
    no_skip: true

  - name: paper-train
    help: "Train and score the papers' models. The script itself keeps each finished run."
    script:
      - 'python -m scripts.paper nyt10 --vectors "${vars.vectors}" --warmup-steps ${vars.warmup_steps} --rl-steps ${vars.rl_steps} --seed ${vars.seed} --gpu-id ${vars.gpu}'
      - 'python -m scripts.paper nyt11 --vectors "${vars.vectors}" --warmup-steps ${vars.warmup_steps} --rl-steps ${vars.rl_steps} --seed ${vars.seed} --gpu-id ${vars.gpu}'
    no_skip: true

  - name: paper-tables
    help: "Write the papers' tables with our figures beside theirs, and the learning curves"
    script:
      - 'python -m scripts.paper_tables metrics/paper --plus "${vars.nyt11_plus}"'
    no_skip: true

  - name: english-data
    help: "Build the English model's data from the corpora in vars.data. See docs/english.md."
    script:
      - 'python -m scripts.english.build "${vars.data}" --seed ${vars.seed}'
    outputs:
      - "corpus/english/train.spacy"
      - "corpus/english/dev.spacy"
    no_skip: true

  - name: english-train
    help: "Train the English model"
    script:
      - "python -m spacy_hrl train corpus/english/train.spacy --dev corpus/english/dev.spacy --config configs/english.cfg --output training/english --overwrite --keep-threshold --symmetric spouse_of --symmetric sibling_of --seed ${vars.seed} --gpu-id ${vars.gpu}"
    deps:
      - "configs/english.cfg"
      - "corpus/english/train.spacy"
      - "corpus/english/dev.spacy"
    outputs:
      - "training/english/model-best"

  - name: english-bundle
    help: "Pack the English model's weights into the package"
    script:
      - 'python -m scripts.english.bundle "${vars.data}"'
    no_skip: true

  - name: english-evaluate
    help: "Score the packed English model on the test sets"
    script:
      - 'python -m scripts.english.evaluate bundled "${vars.data}" --split test'
    outputs:
      - "metrics/english-test.json"
      - "metrics/english-test.md"
    no_skip: true
