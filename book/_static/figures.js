// Each figure's JSON sits in the script element that follows its place.
for (const place of document.querySelectorAll(".fsl-figure")) {
  const figure = JSON.parse(place.nextElementSibling.textContent);
  Plotly.newPlot(place, { ...figure, config: { ...figure.config, responsive: true } });
}
