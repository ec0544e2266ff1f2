name: fsl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - nodejs=26
  - pip
  - pip:
      - -c constraints.txt
      - -e .[book,test,lab]
