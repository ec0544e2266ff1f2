name: fsl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  - pip:
      - -c constraints.txt
      - -e .[book,test,lab]
