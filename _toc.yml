format: jb-book
root: book/welcome
parts:
  - caption: Findings
    chapters:
      - file: book/claims
  - caption: "Part I: Induction Networks"
    chapters:
      - file: notebooks/induction_networks
      - file: notebooks/routing_dynamics
      - file: notebooks/sentiment
      - file: notebooks/intents
      - file: notebooks/ablations
      - file: notebooks/separability
  - caption: "Part II: Global class structure"
    chapters:
      - file: notebooks/global_class_vae
  - caption: Reference
    chapters:
      - file: book/rerun
      - file: book/data
