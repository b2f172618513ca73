//! Each page, used in a browser with the mouse and the keys.

use crate::browser::Browser;
use crate::inspect::recorded;
use crate::sandbox::Sandbox;
use serde_json::{Value, json};

/// Sorts each table both ways and opens every fold. No image may be broken, and nothing may have been complained of.
#[track_caller]
fn use_all_of(browser: &mut Browser) {
    let broken = browser.run(
        "for (const heading of document.querySelectorAll('.sortable th')) heading.click(), heading.click();
         for (const fold of document.querySelectorAll('details')) fold.open = true;
         Promise.allSettled([...document.images].map((image) => image.decode()))
            .then((all) => all.filter((one) => one.status !== 'fulfilled').length)",
    );
    assert_eq!((broken, &browser.complaints), (json!(0), &Vec::<Value>::new()));
}

#[test]
fn a_pass_and_a_draw_can_be_chosen_and_the_draw_is_highlighted() {
    let sandbox = recorded("leak");
    sandbox.glreel("inspect t.reel --frame 8 -o frame").ok();
    let mut browser = Browser::new(&sandbox);
    browser.open("frame/index.html");
    browser.shows(".verdict", "Leak: 16 textures");
    browser.click(".pass:not(.operation)");
    browser.shows("#about", "glreel bench t.reel --frames 8-11 -t skip:pass=1 -o results.json");
    browser.press("ArrowRight");
    browser.shows("#about", "texture 2 from 1. shadow map");
    browser.click(".draw:nth-child(2)");
    browser.press("ArrowDown");
    browser.shows("#title", "#3 glDrawArrays");
    browser.shows("#caption", "changed 256 pixels of these 64×64");
    browser.shows("#about", "-0.5, -0.5, 0.5, 0.5");

    // The middle of this quad, and of the one before it, which is dimmed until the highlight is off.
    let reds = "{
        const copy = new OffscreenCanvas(64, 64).getContext('2d', { willReadFrequently: true });
        copy.drawImage(document.querySelector('canvas'), 0, 0);
        [[24, 40], [8, 56]].map(([x, y]) => copy.getImageData(x, y, 1, 1).data[0])
    }";
    let lit = browser.run(reds);
    browser.press("h");
    browser.shows("#caption", "after this call.");
    let plain = browser.run(reds);
    assert!(lit[0] == plain[0] && lit[1].as_u64() < plain[1].as_u64(), "{lit} {plain}");

    use_all_of(&mut browser);
    browser.shows("#about", "// </script><img src=x onerror=alert(1)>");
    browser.shows("#about", "-t replace:program=4:fragment=program4.fragment.glsl");
    browser.click("a[href='#texture=2']");
    browser.shows("#scope", "3 that sample texture 2");
    browser.click("body > p > a[href^='#call=']");
    browser.shows("#about", "glEnable, raises GL_INVALID_ENUM");
    use_all_of(&mut browser);
}

#[test]
fn a_finding_leads_to_its_draws_and_the_other_pages_work() {
    let sandbox = Sandbox::new();
    sandbox.compile("wasteful", "-lEGL -lGL");
    sandbox.glreel("record -o t.reel -- ./wasteful").ok();
    sandbox.glreel("advise t.reel --frames 20-21 --budget 10m -o report").ok();
    sandbox.glreel("plot report/results.json -o charts").ok();
    let mut browser = Browser::new(&sandbox);
    browser.open("charts/index.html");
    use_all_of(&mut browser);
    browser.open("report/index.html");
    browser.shows(".verdict", "Start with");
    use_all_of(&mut browser);
    browser.follow(".findings a");
    browser.shows("#scope", " of this finding");
    browser.shows("#about", "forest");
    assert!(browser.run("document.querySelectorAll('.draw').length").as_u64() < Some(100), "only rows in view exist");
    use_all_of(&mut browser);
}

#[test]
fn a_diff_shows_the_changed_lines_and_the_pictures() {
    let sandbox = Sandbox::with_program("changes");
    sandbox.glreel("record -o a.reel -- ./changes base").ok();
    sandbox.glreel("record -o b.reel -- ./changes shader").ok();
    sandbox.glreel("diff a.reel b.reel --frames 2-3 -o out").ok();
    let mut browser = Browser::new(&sandbox);
    browser.open("out/index.html");
    browser.shows(".verdict", "The first pass that differs is pass 2");
    browser.shows("ins", "+#define GAIN 0.5 // <b>copy");
    use_all_of(&mut browser);
}
