"use strict";
// Text from the trace enters the page only as text nodes.
const frame = JSON.parse(document.getElementById("data").textContent);
const { nodes, commands, states } = frame;
const [passes, draws, filter, order, scope, title, caption, about] =
    ["passes", "draws", "filter", "order", "scope", "title", "caption", "about"].map((id) => document.getElementById(id));
const canvas = document.querySelector("#detail canvas");
const ROW = 22;
commands.forEach((command, index) => {
    [command.state, command.patches] = frame.extras[index];
    command.index = index;
});

// What the list offers, what of that the filter leaves, and what is chosen. `command` is null for a whole pass.
let offered = [], listed = [], node = 0, command = null, highlights = true;
const opened = new Set(["textures", "uniforms"]);

function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
    return element;
}

const ms = (value) => (value === null ? "" : value.toFixed(value < 1 ? 3 : 2) + " ms");
const count = (value, noun) => (value === null ? "" : `${value.toLocaleString("en")} ${noun}${value === 1 ? "" : "s"}`);
const joined = (parts) => parts.filter(Boolean).join(", ");
const passName = (pass) => (pass.number === null ? pass.name : `${pass.number}. ${pass.name}`);
const inPass = (index) => commands.filter((other) => other.node === index);
const pairs = (rows) => make("dl", {}, ...rows.filter((row) => row[1]).flatMap(([name, value, className = ""]) =>
    [make("dt", {}, name), make("dd", { className }, value)]));

function listPasses() {
    const longest = Math.max(...nodes.map((pass) => pass.ms ?? 0));
    passes.append(...nodes.map((pass, index) => {
        const isPass = pass.number !== null, bar = make("div", { className: "bar" });
        bar.style.width = `${(100 * (pass.ms ?? 0)) / (longest || 1)}%`;
        const figures = joined([ms(pass.ms), isPass && count(pass.draws, "draw"), count(pass.fragments, "fragment")]);
        const text = isPass ? [make("b", {}, passName(pass)), make("span", {}, figures)] : [make("span", {}, joined([pass.name, figures]))];
        const pictures = frame.targets[index].filter(Boolean).slice(0, isPass ? 2 : 1).map((src) => make("img", { src, alt: "" }));
        const onclick = () => choosePass(index);
        return make("div", { className: isPass ? "pass" : "pass operation", title: pass.name, onclick }, make("div", {}, ...text, bar), ...pictures);
    }));
    // An arc leads from each pass to those that read what it wrote.
    const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    const middles = [...passes.children].map((row) => row.offsetTop + row.offsetHeight / 2);
    svg.style.height = `${(middles.at(-1) ?? 0) + 10}px`;
    for (const pass of nodes) {
        for (const from of new Set(pass.reads.map((read) => read.from).filter((from) => from !== null))) {
            const arc = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
            const [x, start, end] = [Math.max(-8, 26 - 6 * Math.abs(pass.node - from)), middles[from] + 5, middles[pass.node] - 5];
            arc.setAttribute("d", `M36 ${start}C${x} ${start} ${x} ${end} 36 ${end}m-5 -4l5 4l-5 3`);
            arc.ends = [from, pass.node];
        }
    }
    passes.append(svg);
}

function summary(some) {
    const shader = some.program === null ? "" : frame.titles[some.program];
    return joined([some.draw === null ? some.function : `#${some.draw} ${some.function}`, shader, some.groups?.at(-1)]);
}

// Only the rows in view exist, so that the length of the list does not matter.
function showRows() {
    const first = Math.floor(draws.scrollTop / ROW), holder = draws.firstElementChild;
    holder.style.height = `${listed.length * ROW}px`;
    holder.replaceChildren(...listed.slice(first, first + Math.ceil(draws.clientHeight / ROW) + 1).map((some, offset) => {
        const numbers = [some.fragments?.toLocaleString("en") ?? "", ms(some.ms)].map((text) => make("span", { className: "number" }, text));
        const properties = { className: "draw", role: "option", ariaSelected: some === command, title: summary(some), onclick: () => choose(some) };
        const row = make("div", properties, make("span", { className: "number" }, String(some.call)), make("span", {}, summary(some).replace(/ glDraw\w*,/, "")), ...numbers);
        row.style.top = `${(first + offset) * ROW}px`;
        return row;
    }));
}

function list(some = offered, what = scope.what) {
    const words = filter.value.toLowerCase().trim();
    const text = (other) => [summary(other), ...other.textures.map((name) => `texture ${name}`), other.groups, other.callers].join(" ");
    [offered, scope.what] = [some, what];
    listed = offered.filter((other) => !words || text(other).toLowerCase().includes(words));
    if (order.value) listed.sort((a, b) => (b[order.value] ?? 0) - (a[order.value] ?? 0));
    scope.textContent = `${listed.length} ${what}: call, what, fragments, time`;
    draws.scrollTop = 0;
    showRows();
}

const films = new Map();
async function unpack({ data, words }) {
    const deflated = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    const buffer = await new Response(new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
    const colours = new Uint8Array(buffer, 4 * words);
    for (let at = 3; at < colours.length; at++) colours[at] += colours[at - 3];
    return { runs: new Uint32Array(buffer, 0, words), colours };
}

// The picture after so many patches, and which patch last changed each pixel. Films have the bottom row first.
function develop({ width, height }, { runs, colours }, patches) {
    const pixels = new Uint8ClampedArray(4 * width * height).fill(255), changedBy = new Uint32Array(width * height);
    for (let patch = 1, word = 0, colour = 0; patch <= patches; patch++) {
        for (let left = runs[word++], at = 0; left > 0; left--) {
            at += runs[word++];
            for (const end = at + runs[word++]; at < end; at++) {
                const to = (height - 1 - Math.floor(at / width)) * width + (at % width);
                for (let channel = 0; channel < 3; channel++) pixels[4 * to + channel] = colours[colour++];
                changedBy[to] = patch;
            }
        }
    }
    return [new ImageData(pixels, width, height), changedBy];
}

// Dims all but the patch, and draws a line around that. Returns how many pixels it has.
function highlight({ data, width }, changedBy, patch) {
    let changed = 0;
    changedBy.forEach((last, at) => {
        if (last === patch) return changed++;
        const x = at % width;
        const borders = (x > 0 && changedBy[at - 1] === patch) || (x < width - 1 && changedBy[at + 1] === patch)
            || changedBy[at - width] === patch || changedBy[at + width] === patch;
        if (borders) data.set([230, 159, 0], 4 * at);
        else for (let channel = 4 * at; channel < 4 * at + 3; channel++) data[channel] *= 0.35;
    });
    return changed;
}

async function paint() {
    const [index, chosen, film] = [node, command, frame.films[node]];
    const patches = (chosen ?? inPass(index).at(-1))?.patches ?? null, thumbnail = frame.targets[index].find(Boolean);
    if (film && !films.has(index)) films.set(index, unpack(film));
    const still = make("img", thumbnail ? { src: thumbnail } : {});
    const unpacked = film && patches !== null ? await films.get(index) : thumbnail && (await still.decode());
    if (index !== node || chosen !== command) return;
    const context = canvas.getContext("2d");
    canvas.hidden = !unpacked && !thumbnail;
    if (!unpacked) {
        [canvas.width, canvas.height] = [still.width, still.height];
        if (thumbnail) context.drawImage(still, 0, 0);
        caption.textContent = !thumbnail ? "" : "The target at the end of the pass." + (chosen ? " The page has no picture of this call alone." : "");
        return;
    }
    const [picture, changedBy] = develop(film, unpacked, patches);
    const before = chosen && inPass(index).findLast((other) => other.index < chosen.index);
    const patch = patches > (before?.patches ?? 1) ? patches : -1;
    const changed = chosen && highlights ? highlight(picture, changedBy, patch) : null;
    [canvas.width, canvas.height] = [film.width, film.height];
    context.putImageData(picture, 0, 0);
    caption.textContent = `The target after this ${chosen ? "call" : "pass"}`
        + (changed === null ? "." : `, which changed ${count(changed, "pixel")} of these ${film.width}×${film.height}.`);
}

function fold(name, content) {
    const details = make("details", { open: opened.has(name) }, make("summary", {}, name));
    const fill = () => details.open && details.children.length === 1 && details.append(...content());
    details.ontoggle = () => { opened[details.open ? "add" : "delete"](name); fill(); };
    fill();
    return details;
}

function experiment(what, transform) {
    const file = (frame.file.startsWith("-") ? "./" : "") + frame.file;
    const quoted = /^[\w.\/+-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
    const frames = `${frame.frame}-${Math.min(frame.frame + 3, frame.frames - 1)}`;
    return [make("h3", {}, what), make("pre", { className: "command" }, `glreel bench ${quoted} --frames ${frames} -t ${transform} -o results.json`)];
}

const figure = (src, text) => src && make("figure", {}, make("img", { src, alt: "" }), make("figcaption", {}, text));

function describePass(pass) {
    const source = ({ object, from }) => from === null ? null
        : make("div", {}, `${object} from `, make("a", { href: `#node=${from}` }, passName(nodes[from])));
    const earlier = pass.reads.filter((read) => read.from === null).map((read) => read.object);
    const target = ({ attachment, object, level, layer, width, height }) => joined([
        attachment === "window" ? object : `${attachment}: ${object}`, level > 0 && `level ${level}`, layer !== null && `layer ${layer}`, width && `${width}×${height}`]);
    const share = pass.ms !== null && `${((100 * pass.ms) / frame.frame_ms).toFixed(1)}% of the frame`;
    return [
        pairs([
            ["time", joined([ms(pass.ms), share])],
            ["calls", `${pass.first_call}-${pass.last_call}`],
            ["work", pass.number !== null && joined([count(pass.draws, "draw"), count(pass.fragments, "fragment")])],
            ["writes", pass.targets.length ? pass.targets.map(target).join("\n") : pass.writes.join(", ")],
            ["reads", pass.reads.length > earlier.length && make("div", {}, ...pass.reads.map(source))],
            ["reads from before", earlier.join(", ")],
        ]),
        ...pass.targets.map((some, place) => figure(frame.targets[pass.node][place], some.attachment)),
        ...(pass.number === null ? [] : experiment("What would it save to skip this pass?", `skip:pass=${pass.number}`)),
    ];
}

// What the draw's pass found in it, if an earlier pass drew it.
function texturePicture(name, pass) {
    const read = pass.reads.find((read) => read.object === `texture ${name}` && read.from !== null);
    const place = read ? nodes[read.from].targets.findIndex((target) => target.object === read.object) : -1;
    return (place >= 0 && frame.targets[read.from][place]) || frame.textures[name];
}

function describeCommand(chosen) {
    const before = commands.findLast((other) => other.index < chosen.index && other.state.length > 0);
    const unchanged = new Set(before?.state.flatMap((section) => states.sections[section][1]));
    const section = ([name, rows]) => fold(name, () => [pairs(rows.map((row) => {
        const [key, value] = states.rows[row];
        return [key, value.replaceAll("; ", "\n"), before && !unchanged.has(row) ? "changed" : ""];
    }))]);
    const program = frame.programs.find((program) => program.name === chosen.program);
    const shader = ({ stage, text }) => fold(`${stage} shader`, () => {
        const download = `program${program.name}.${stage}.glsl`;
        const save = make("a", { download, href: URL.createObjectURL(new Blob([text])) }, `Save as ${download}`);
        const edited = experiment("What would an edit of that file gain?", `replace:program=${program.name}:${stage}=${download}`);
        return [save, ...edited, make("pre", {}, text)];
    });
    const since = commands[chosen.index - 1]?.call ?? -1;
    const messages = frame.messages.filter(([call]) => call > since && call <= chosen.call);
    return [
        ...messages.map(([, text]) => make("p", { className: "warning" }, text)),
        pairs([
            ["call", chosen.text],
            ["pass", make("a", { href: `#node=${chosen.node}` }, passName(nodes[chosen.node]))],
            ["cost", joined([ms(chosen.ms), count(chosen.triangles, "triangle"), count(chosen.fragments, "fragment")])],
            ["program", program && make("a", { href: `#program=${program.name}` }, frame.titles[program.name])],
            ["debug groups", chosen.groups?.join(" / ")],
            ["caller", chosen.callers?.join("\n")],
        ]),
        ...chosen.textures.map((name) => figure(texturePicture(name, nodes[chosen.node]), `texture ${name}`)),
        chosen.state.length > 0 && before && make("p", { className: "note" }, "Values that differ from the call before are marked."),
        ...chosen.state.map((number) => section(states.sections[number])),
        ...(program?.sources.map(shader) ?? []),
        ...(chosen.draw === null ? [] : experiment("What would it save to skip this draw?", `skip:draws=${chosen.draw}-${chosen.draw}`)),
    ];
}

function reveal(box, top, height) {
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + height - box.clientHeight));
}

function choose(chosen, index = chosen.node) {
    [command, node] = [chosen, index];
    nodes.forEach((_, other) => (passes.children[other].ariaSelected = other === node));
    for (const arc of passes.lastElementChild.children) arc.classList.toggle("chosen", arc.ends.includes(node));
    reveal(passes, passes.children[node].offsetTop, passes.children[node].offsetHeight);
    if (listed.includes(command)) reveal(draws, listed.indexOf(command) * ROW, ROW);
    showRows();
    title.textContent = command ? `Call ${command.call}: ${summary(command)}` : passName(nodes[node]);
    about.replaceChildren(...(command ? describeCommand(command) : describePass(nodes[node])).filter(Boolean));
    // So that the address can be shared, and a link to where the page was before works again.
    history.replaceState(null, "", command ? `#call=${command.call}` : `#node=${node}`);
    return paint();
}

function choosePass(index) {
    list(inPass(index), "in this pass");
    return choose(null, index);
}

// #node=N, #call=N, #calls=A,B,C, #program=N or #texture=N
function follow() {
    const [key, value] = location.hash.slice(1).split("="), numbers = new Set(value?.split(",").map(Number));
    const [what, has] = new Map([
        ["calls", ["of this finding", (some) => numbers.has(some.call)]],
        ["program", [`with program ${value}`, (some) => numbers.has(some.program)]],
        ["texture", [`that sample texture ${value}`, (some) => some.textures.some((name) => numbers.has(name))]],
    ]).get(key) ?? [];
    const found = has ? commands.filter(has) : [], next = key === "call" && commands.find((some) => some.call >= Number(value));
    filter.value = "";
    if (found.length > 0) {
        list(found, what);
        choose(listed[0]);
    } else if (next) {
        list(inPass(next.node), "in this pass");
        choose(next);
    } else {
        const costliest = nodes.reduce((a, b) => ((b.ms ?? b.draws) > (a.ms ?? a.draws) ? b : a));
        choosePass((key === "node" && nodes[Number(value)] || costliest).node);
    }
}

document.addEventListener("keydown", (event) => {
    const isInView = passes.getBoundingClientRect().bottom > innerHeight / 3;
    if (event.altKey || event.ctrlKey || event.metaKey || event.target === order || !isInView) return;
    const rows = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 }[event.key];
    const step = event.target === filter ? undefined : { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (rows && listed.length > 0 && (event.key.startsWith("Arrow") || event.target === draws)) {
        choose(listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(command) + rows))]);
    } else if (step && nodes[node + step]) {
        choosePass(node + step);
    } else if (event.key.toLowerCase() === "h" && event.target !== filter) {
        highlights = !highlights;
        paint();
    } else {
        return;
    }
    event.preventDefault();
});

for (const link of document.querySelectorAll("[data-texture]")) {
    const src = frame.textures[link.dataset.texture];
    if (src) link.replaceChildren(make("img", { src, alt: "its draws", title: "Show its draws" }));
}
if (nodes.length > 0) {
    draws.onscroll = onresize = showRows;
    filter.oninput = order.onchange = () => list();
    onhashchange = () => { follow(); scrollTo(0, 0); };
    listPasses();
    follow();
}
