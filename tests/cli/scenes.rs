//! Traces of `scenes.c`, and altered copies of them.

use crate::sandbox::Sandbox;
use reel::{Call, Calls, Reel, Value, Writer};

impl Sandbox {
    /// A sandbox whose `t.reel` is twelve frames of a scene.
    pub fn with_scene(scene: &str) -> Sandbox {
        Sandbox::new().and_scene(scene)
    }

    pub fn and_scene(self, scene: &str) -> Sandbox {
        self.compile("scenes", "-lEGL -lGL");
        assert_eq!(self.round_trip(&format!("./scenes {scene}"))["frames"], 12);
        self
    }

    /// Copies `t.reel` to `altered.reel`, with each call's values as `alter` leaves them.
    pub fn alter(&self, mut alter: impl FnMut(u64, Call, &mut Vec<Value>)) {
        let reel = Reel::open(&self.path("t.reel")).unwrap();
        let mut writer = Writer::new(std::fs::File::create(self.path("altered.reel")).unwrap(), &reel.header).unwrap();
        for (frame, calls) in (0..).zip(reel.frames_from(0)) {
            let mut altered = Calls::default();
            for call in calls.unwrap().iter() {
                let mut values = call.values().collect();
                alter(frame, call, &mut values);
                altered.push(call.func, values);
            }
            writer.calls(&altered).unwrap();
        }
        for &frame in reel.index.thumbnails.keys() {
            writer.thumbnail(&reel.thumbnail(frame).unwrap().unwrap()).unwrap();
        }
        writer.finish(None).unwrap();
    }
}
