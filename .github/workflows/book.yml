name: Book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/fsl_core
          key: downloads-${{ hashFiles('fsl_core/data/registry.txt', 'fsl_core/data/images.py') }}
      - name: Execute the chapters with papermill
        run: make book
      - name: Lint, test and run nbval
        run: make test
        env:
          FSL_BROWSER: /usr/bin/google-chrome
      - name: Score the shipped weights again, and show real benchmark examples
        if: github.event_name == 'push'
        run: make book RECOMPUTE=evaluation
      - uses: actions/upload-pages-artifact@v3
        if: github.event_name == 'push'
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
