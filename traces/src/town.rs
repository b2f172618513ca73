//! A low-poly island town of about 2,000 small meshes in world space, with cars and balloons, seen from an orbit.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, TAU};

use anyhow::Result;
use fastrand::Rng;
use glam::camera::rh::{proj::opengl::perspective, view::look_at_mat4};
use glam::{Mat4, Vec3, vec3};

use crate::assets::rgb;
use crate::engine::{Engine, Material, Object, View};
use crate::mesh::Mesh;
use crate::pbuffer::{HEIGHT, Pbuffer, WIDTH};
use crate::{DrawFrame, Scene};

pub const SCENE: Scene = Scene {
    name: "town",
    about: "2,000 small meshes, each with its own buffers and all state set again",
    twins: &[],
    load: |pbuffer, _| load(pbuffer),
};

/// The town reaches this many blocks each way from the central square.
const REACH: i8 = 5;
/// From one street to the next.
const BLOCK: f32 = 5.0;
const SHORE: f32 = (REACH as f32 + 0.5) * BLOCK + 0.5;
const KERB: f32 = 0.08;

const PLASTER: [u32; 6] = [0xf6e7c8, 0xf2c98a, 0xeeb0a0, 0xfaf6ee, 0xbcd6e0, 0xe9dc9a];
const TILES: [u32; 4] = [0xc8553d, 0xd9773f, 0xa8433a, 0x5d7085];
const LEAVES: [u32; 5] = [0x4f9a4a, 0x6fb04e, 0x3c7f50, 0x93bb4c, 0xe0a53e];
const PAINT: [u32; 4] = [0xe5483c, 0xf7c531, 0x2f86d6, 0xf4f4f4];

fn load(pbuffer: &Pbuffer) -> Result<DrawFrame<'_>> {
    let engine = Engine::new(pbuffer)?;
    let mut random = Rng::with_seed(7);
    let plain = engine.material(1.0, |_, _| Vec3::ONE)?;
    let windows = engine.material(2.0, |u, v| {
        if (0.3..0.7).contains(&u) && (0.3..0.78).contains(&v) { vec3(0.3, 0.4, 0.55) } else { Vec3::ONE }
    })?;
    let tiles = engine.material(4.0, |_, v| Vec3::splat(0.78 + 0.22 * v))?;
    let mottled = engine.material(0.2, |_, _| Vec3::splat(0.86 + 0.14 * random.f32()))?;

    let town = Town::build(random);
    let upload = |meshes: &[Mesh], material: Material| -> Result<Vec<Object>> {
        meshes.iter().map(|mesh| engine.upload(mesh, material)).collect()
    };
    let mut still = Vec::new();
    for (meshes, material) in [
        (&town.roofs, tiles),
        (&town.walls, windows),
        (&town.plants, mottled),
        (&town.fittings, plain),
        (&town.ground, mottled),
    ] {
        still.extend(upload(meshes, material)?);
    }
    let cars = upload(&PAINT.map(rgb).map(car), plain)?;
    let balloons = upload(&PAINT.map(rgb).map(balloon)[..3], plain)?;

    Ok(Box::new(move |frame| {
        let seconds = frame as f32 / 60.0;
        let view = view(seconds);
        engine.clear(&view);
        for object in &still {
            engine.draw(object, Mat4::IDENTITY, &view)?;
        }
        for (no, car) in (0..16).zip(cars.iter().cycle()) {
            engine.draw(car, drive(no, seconds), &view)?;
        }
        for (no, balloon) in (0..).zip(&balloons) {
            engine.draw(balloon, drift(no, seconds), &view)?;
        }
        Ok(())
    }))
}

fn view(seconds: f32) -> View {
    let angle = 0.5 + 0.2 * seconds;
    let eye = vec3(43.0 * angle.sin(), 21.0, 43.0 * angle.cos());
    let projection = perspective(0.8, WIDTH as f32 / HEIGHT as f32, 5.0, 260.0);
    View {
        view_projection: projection * look_at_mat4(eye, Vec3::ZERO, Vec3::Y),
        sun: vec3(-0.35, 0.7, 0.62).normalize(),
        sky: rgb(0xcfe6f5),
    }
}

/// Each car laps a square of streets around the centre.
fn drive(no: u8, seconds: f32) -> Mat4 {
    let half = (f32::from(no % 4) + 1.5) * BLOCK + 0.2;
    let sides = seconds * 2.0 / half + f32::from(no) * 0.29;
    Mat4::from_rotation_y(sides.floor() * FRAC_PI_2)
        * Mat4::from_translation(vec3((2.0 * sides.fract() - 1.0) * half, 0.02, half))
}

fn drift(no: u8, seconds: f32) -> Mat4 {
    let no = f32::from(no);
    let height = 8.5 + 1.5 * no + 0.5 * (seconds + no).sin();
    Mat4::from_rotation_y(1.7 + no * TAU / 3.0 - 0.1 * seconds)
        * Mat4::from_translation(vec3(0.0, height, 13.0 + 2.0 * no))
}

fn car(paint: Vec3) -> Mesh {
    let body = Mesh::default().block(Vec3::ZERO, vec3(0.8, 0.24, 0.38), paint);
    body.block(vec3(-0.06, 0.24, 0.0), vec3(0.42, 0.17, 0.32), rgb(0xd5e8f2))
}

fn balloon(paint: Vec3) -> Mesh {
    Mesh::default()
        .cone(Vec3::Y * 0.45, 0.95, 0.5, 10, paint)
        .cone(Vec3::ZERO, 1.2, 0.9, 10, rgb(0xfaf6ee))
        .cone(Vec3::ZERO, 1.2, -1.8, 10, paint)
        .block(Vec3::Y * -2.1, Vec3::splat(0.32), rgb(0x8a5a36))
}

/// Everything that stands still, by material.
#[derive(Default)]
struct Town {
    random: Rng,
    roofs: Vec<Mesh>,
    walls: Vec<Mesh>,
    plants: Vec<Mesh>,
    fittings: Vec<Mesh>,
    ground: Vec<Mesh>,
}

impl Town {
    fn build(random: Rng) -> Self {
        let mut town = Self { random, ..Self::default() };
        for (x, z) in (-REACH..=REACH).flat_map(|x| (-REACH..=REACH).map(move |z| (x, z))) {
            town.block(vec3(x.into(), 0.0, z.into()) * BLOCK);
        }
        let quay = vec3(2.0 * SHORE, 0.8, 2.0 * SHORE);
        let island = Mesh::default().walls(Vec3::Y * -quay.y, quay, rgb(0xcbb994));
        town.ground.push(island.floor(Vec3::ZERO, quay, rgb(0x80848c)));
        // Haze is worked out at vertices, so the sea comes in pieces.
        let pieces =
            (-6..=6i8).flat_map(|x| (-6..=6i8).map(move |z| vec3(f32::from(x) * 20.0, -quay.y, f32::from(z) * 20.0)));
        town.ground.push(pieces.fold(Mesh::default(), |sea, at| sea.floor(at, Vec3::splat(20.0), rgb(0x3f9ccb))));
        town
    }

    fn pick(&mut self, colours: &[u32]) -> Vec3 {
        rgb(colours[self.random.u32(..colours.len() as u32) as usize])
    }

    fn block(&mut self, centre: Vec3) {
        let from_square = centre.length() / BLOCK;
        let is_park = self.random.f32() < 0.05 + 0.03 * from_square;
        let paving = if from_square < 2.0 && !is_park { 0xdcd2bc } else { 0x8fbf62 };
        self.ground.push(Mesh::default().block(centre, vec3(BLOCK - 1.0, KERB, BLOCK - 1.0), rgb(paving)));
        let centre = centre + Vec3::Y * KERB;
        if from_square == 0.0 {
            return self.tower(centre);
        }
        for corner in [vec3(-1.0, 0.0, -1.0), vec3(1.0, 0.0, -1.0), vec3(-1.0, 0.0, 1.0), vec3(1.0, 0.0, 1.0)] {
            if is_park || self.random.f32() < 0.2 {
                self.tree(centre + corner * 1.35);
                self.tree(centre + corner * vec3(0.5, 0.0, 0.8));
            } else {
                let storeys = 2.0 + (self.random.f32() * (6.0 - 1.1 * from_square).max(1.4)).floor();
                self.house(centre + corner, storeys);
            }
        }
        for side in [-1.85, 1.85] {
            let post = Mesh::default().walls(centre + Vec3::X * side, vec3(0.06, 0.7, 0.06), rgb(0x3b4048));
            self.fittings.push(post.block(centre + vec3(side, 0.7, 0.0), Vec3::splat(0.14), rgb(0xfff2b8)));
        }
    }

    fn house(&mut self, base: Vec3, storeys: f32) {
        let size = vec3(1.5, 0.5 * storeys, if self.random.bool() { 1.5 } else { 1.0 });
        let (plaster, tiles, eaves) = (self.pick(&PLASTER), self.pick(&TILES), base + Vec3::Y * size.y);
        self.walls.push(Mesh::default().walls(base, size, plaster));
        self.roofs.push(if size.z == size.x && self.random.bool() {
            Mesh::default().cone(eaves, 0.85 / FRAC_PI_4.cos(), 0.7, 4, tiles)
        } else {
            Mesh::default().gable(eaves, vec3(size.x + 0.16, 0.6, size.z + 0.2), tiles)
        });
        self.fittings.push(Mesh::default().block(eaves + vec3(0.4, 0.1, 0.25), vec3(0.18, 0.6, 0.18), rgb(0xb08a72)));
    }

    fn tree(&mut self, base: Vec3) {
        let (size, leaves) = (0.75 + 0.5 * self.random.f32(), self.pick(&LEAVES));
        let crown = |height: f32| base + Vec3::Y * height * size;
        self.fittings.push(Mesh::default().walls(base, vec3(0.14, 0.5 * size, 0.14), rgb(0x7a5236)));
        self.plants.push(if self.random.bool() {
            Mesh::default().cone(crown(0.4), 0.55 * size, size, 6, leaves).cone(crown(0.9), 0.4 * size, size, 6, leaves)
        } else {
            Mesh::default().cone(crown(0.9), 0.6 * size, 0.6 * size, 6, leaves).cone(
                crown(0.9),
                0.6 * size,
                -0.55 * size,
                6,
                leaves,
            )
        });
    }

    fn tower(&mut self, base: Vec3) {
        let stone = rgb(PLASTER[3]);
        self.walls.push(Mesh::default().block(base, vec3(3.0, 2.0, 3.0), stone).walls(
            base,
            vec3(1.5, 7.0, 1.5),
            stone,
        ));
        self.roofs.push(Mesh::default().cone(base + Vec3::Y * 7.0, 1.3, 2.8, 4, rgb(0x4fa392)));
    }
}
