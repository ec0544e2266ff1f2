// The kernel owns the pick and the file. The page shows `shown`, and says which button was pressed on which turn.
let views = 0;

function render({ model, el }) {
  const pick = make("div", { className: "fsl-pick", tabIndex: 0, role: "group", ariaLabel: "The pick to label" });
  const likeliest = make("div", { className: "fsl-likeliest" });
  const classes = make("datalist", { id: `fsl-classes-${Date.now()}-${views++}` });
  const typed = make("input", { placeholder: "Another class, or a new one", ariaLabel: "Another class, or a new one" });
  const choose = button("", () => send("label", typed.value));
  const other = make("div", {}, typed, classes, choose);
  const [skip, undo] = [button("Skip", onOneClick("skip")), button("Undo", onOneClick("undo"))];
  const [status, tally] = [make("p", { role: "status" }), make("small")];
  typed.setAttribute("list", classes.id);
  el.classList.add("fsl-labelling");
  el.dataset.lmSuppressShortcuts = true; // JupyterLab would turn the cell into a heading at "1"
  el.append(pick, likeliest, other, make("div", {}, skip, undo), status, tally);
  let waiting = false;

  function send(action, label = "") {
    if (waiting) return;
    waiting = el.ariaBusy = true;
    status.textContent = "Saving… If nothing follows, run this cell again.";
    pick.focus({ preventScroll: true }); // the buttons are about to be replaced
    model.send({ action, label, turn: model.get("shown").turn });
  }

  // The second half of a double click would land on the next pick.
  function onOneClick(action, label) {
    return (event) => event.detail < 2 && send(action, label);
  }

  function nameTheChoice() {
    const label = typed.value.trim();
    choose.textContent = !label || model.get("shown").classes.includes(label) ? "Choose" : "Add as a new class";
    choose.disabled = !label;
  }

  function show() {
    const shown = model.get("shown");
    const finished = shown.text === undefined;
    const picture = shown.picture ? [make("img", { src: shown.picture, alt: "The drawing to label" })] : [];
    pick.replaceChildren(...picture, make("div", { dir: "auto" }, shown.text ?? "Nothing in the pool is left to label."));
    pick.scrollTop = 0;
    likeliest.replaceChildren(
      ...shown.likeliest.map(([label, probability], i) => {
        const choice = button("", onOneClick("label", label), { ariaKeyShortcuts: i + 1 });
        choice.append(make("kbd", { ariaHidden: true }, i + 1), make("bdi", {}, label));
        choice.append(make("span", {}, `${Math.round(100 * probability)}%`));
        return choice;
      }),
    );
    classes.replaceChildren(...shown.classes.map((value) => make("option", { value })));
    typed.value = "";
    typed.disabled = skip.disabled = finished;
    undo.disabled = !(shown.labelled + shown.skipped);
    status.textContent = shown.message;
    tally.textContent = `${shown.labelled} labelled and ${shown.skipped} skipped, in ${shown.path}`;
    waiting = el.ariaBusy = false;
    nameTheChoice();
  }

  typed.oninput = nameTheChoice;
  typed.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) choose.click();
  };
  el.onkeydown = (event) => {
    if (event.target === typed || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    ({ ...[null, ...likeliest.children], s: skip, u: undo })[event.key]?.click();
  };
  model.on("change:shown", show);
  show();
}

export default { render };
