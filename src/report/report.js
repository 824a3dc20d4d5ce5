// Moves the slider. Every number and sentence is already in the page, as the data of one stop, so
// this only looks them up.
const explorer = document.querySelector(".explorer");
const slider = explorer.querySelector("input");
const stops = explorer.querySelector("datalist").options;

function showStop() {
  const stop = stops[slider.value].dataset;
  for (const place of explorer.querySelectorAll("[data-shows]")) {
    place.textContent = stop[place.dataset.shows];
  }
  for (const card of explorer.querySelectorAll(".card")) {
    card.hidden = !stop.cards.split(" ").includes(card.dataset.card);
  }
  explorer.style.setProperty("--at", stop.at);
  slider.setAttribute("aria-valuetext", stop.spoken);
}

slider.addEventListener("input", showStop);
explorer.querySelector("button").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  showStop();
});
document.documentElement.classList.add("scripted");
showStop();
