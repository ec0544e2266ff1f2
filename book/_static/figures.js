// Each figure's JSON sits in the script element that follows its place.
for (const place of document.querySelectorAll(".fsl-figure")) {
  Plotly.newPlot(place, JSON.parse(place.nextElementSibling.textContent));
}
