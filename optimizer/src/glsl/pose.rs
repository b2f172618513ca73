//! Finds the matrices that put a mesh into place. A mesh can be baked if its vertex shader uses each attribute that
//! they move in no other way than `matrix * attribute`, and the matrices for nothing else.

use super::inputs::{Input, Place};
use super::source::Source;
use crate::ir::reason::Reason;
use glapi::{Slot, gl};
use glstate::live::Interface;

/// How matrices move an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Motion {
    /// As four components.
    Homogeneous,
    /// With 1 for the fourth.
    Point,
    /// The same, and the result's fourth is thrown away.
    CutPoint,
    Direction,
    /// By the inverse transpose of the modelview.
    Normal,
}

/// Attributes, each with the inputs that move it. The position comes first.
#[derive(Clone, Hash)]
pub struct Pose(pub Vec<(Slot, Motion, Vec<Input>)>);

const OTHERWISE: Reason = "draws whose shader or texgen uses the untransformed mesh";

/// One `matrix * attribute`: the input, the token at which the code names it, and what it does.
type Product = (usize, usize, Motion);

struct Reader<'a> {
    source: &'a Source<'a>,
    /// Each matrix, and the tokens that stand for it.
    matrices: Vec<(usize, Vec<&'a str>)>,
}

impl Reader<'_> {
    fn reads(&self, start: usize, words: &[&str]) -> bool {
        (0..).zip(words).all(|(step, word)| self.source.at(start.wrapping_add(step)) == *word)
    }

    /// The matrix that multiplies what starts at a token, where its name starts, and whether it is cut to 3×3.
    fn multiplier(&self, operand: usize) -> Option<(usize, usize, bool)> {
        let star = operand.checked_sub(1).filter(|&star| self.source.at(star) == "*")?;
        self.matrices.iter().find_map(|(input, words)| {
            let is_cut = self.source.at(star.wrapping_sub(1)) == ")";
            let start = star.checked_sub(words.len() + usize::from(is_cut))?;
            let fits = self.reads(start, words) && (!is_cut || self.reads(start.wrapping_sub(2), &["mat3", "("]));
            (fits && !matches!(self.source.at(start.wrapping_sub(1)), "." | "/")).then_some((*input, start, is_cut))
        })
    }

    /// Follows each use of a variable. `None` if one is not a product.
    fn products(&self, name: &str, declared: usize, given: Option<Motion>, aliases: usize) -> Option<Vec<Product>> {
        let (source, mut products) = (self.source, Vec::new());
        let is_declaration = |at: usize| {
            source.tokens[at].depth == 0 && !source.tokens[at].in_directive && matches!(source.at(at + 1), ";" | ",")
        };
        for at in source.occurrences(&[name]).into_iter().filter(|&at| at != declared && !is_declaration(at)) {
            let is_swizzled = self.reads(at + 1, &[".", "xyz"]);
            let (mut start, mut end) = (at, at + if is_swizzled { 3 } else { 1 });
            let mut motion = given.filter(|_| !is_swizzled).unwrap_or(Motion::Direction);
            if self.reads(at.wrapping_sub(2), &["vec4", "("]) && source.at(end) == "," && source.at(end + 2) == ")" {
                let fourth: f32 = source.at(end + 1).trim_end_matches(['f', 'F']).parse().ok()?;
                motion = [(1.0, Motion::Point), (0.0, Motion::Direction)].iter().find(|(value, _)| *value == fourth)?.1;
                (start, end) = (at - 2, end + 3);
            }
            if source.tokens[at].in_directive || matches!(source.at(end), "." | "[" | "*") {
                return None;
            }
            let [ty, alias, equals] = [3, 2, 1].map(|back| source.at(start.wrapping_sub(back)));
            if ty.starts_with("vec") && equals == "=" && source.at(end) == ";" && aliases < 4 {
                products.extend(self.products(alias, start - 2, Some(motion), aliases + 1)?);
                continue;
            }
            let (input, named, is_cut) = self.multiplier(start)?;
            let loses_fourth = self.reads(named.wrapping_sub(2), &["vec3", "("]) && source.at(end) == ")";
            products.push((
                input,
                named,
                match motion {
                    _ if is_cut => Motion::Direction,
                    Motion::Point if loses_fourth => Motion::CutPoint,
                    motion => motion,
                },
            ));
        }
        Some(products)
    }
}

impl Pose {
    /// Whether the modelview is all that moves the mesh.
    pub fn is_modelview(&self) -> bool {
        self.0[0].2[0].place == Place::ModelView
    }

    pub(super) fn of(
        sources: &[Source],
        vertex: usize,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<Pose, Reason> {
        let source = &sources[vertex];
        let spellings = |source: &Source, input: &Input| -> Vec<Vec<String>> {
            let words = match input.place {
                Place::ModelView => super::inputs::FROM_MODELVIEW.map(|name| vec![name]).to_vec(),
                _ => Vec::from_iter(
                    source.declarations(input.block(), &input.name).first().map(|first| source.reference(first)),
                ),
            };
            words.into_iter().map(|words| words.into_iter().map(str::to_owned).collect()).collect()
        };
        let matrices = inputs.iter().enumerate().filter(|(_, input)| input.columns > 2);
        let spelt = Vec::from_iter(
            matrices.flat_map(|(index, input)| spellings(source, input).into_iter().map(move |words| (index, words))),
        );
        let matrices = spelt.iter().map(|(index, words)| (*index, words.iter().map(String::as_str).collect()));
        let reader = Reader { source, matrices: matrices.collect() };

        let generic =
            interface.attributes.iter().filter(|attribute| matches!(attribute.ty, gl::FLOAT_VEC3 | gl::FLOAT_VEC4));
        let generic = generic.filter_map(|attribute| {
            Some((&*attribute.name, Slot::generic(attribute.location)?, attribute.ty == gl::FLOAT_VEC4))
        });
        let (mut moved, mut accounted) = (Vec::new(), Vec::new());
        for (name, slot, has_four) in
            [("gl_Vertex", Slot::VERTEX, true), ("gl_Normal", Slot::NORMAL, false)].into_iter().chain(generic)
        {
            let Some(mut products) = reader.products(name, usize::MAX, has_four.then_some(Motion::Homogeneous), 0)
            else {
                continue;
            };
            if let Some(modelview) = inputs.iter().position(|input| input.place == Place::ModelView) {
                let fixed = source.occurrences(&["ftransform"]).into_iter().filter(|_| slot == Slot::VERTEX);
                products.extend(fixed.map(|at| (modelview, at, Motion::Homogeneous)));
            }
            let motion_of =
                |&(_, at, motion): &Product| if source.at(at) == "gl_NormalMatrix" { Motion::Normal } else { motion };
            let Some(mut motion) = products.first().map(motion_of) else { continue };
            for other in products.iter().map(motion_of) {
                motion = match (motion, other) {
                    (Motion::Point, Motion::CutPoint) | (Motion::CutPoint, Motion::Point) => Motion::Point,
                    _ if motion == other => motion,
                    _ => return Err(OTHERWISE),
                };
            }
            accounted.extend(products.iter().map(|product| product.1));
            let mut movers = Vec::from_iter(products.iter().map(|product| product.0));
            movers.sort_unstable();
            movers.dedup();
            moved.push((slot, motion, Vec::from_iter(movers.into_iter().map(|input| inputs[input].clone()))));
        }

        let uses = |source: &Source, input: &Input| match input.place {
            Place::ModelView => Vec::from_iter(
                super::inputs::FROM_MODELVIEW
                    .iter()
                    .chain(&["ftransform"])
                    .flat_map(|name| source.occurrences(&[name])),
            ),
            _ => source.uses(&source.declarations(input.block(), &input.name)),
        };
        let is_accounted = |input: &Input| {
            (0..)
                .zip(sources)
                .all(|(stage, source)| uses(source, input).iter().all(|at| stage == vertex && accounted.contains(at)))
        };
        moved.sort_by_key(|(_, motion, _)| !matches!(motion, Motion::Homogeneous | Motion::Point));
        let is_placed =
            moved.first().is_some_and(|(_, motion, _)| matches!(motion, Motion::Homogeneous | Motion::Point));
        let mut movers = moved.iter().flat_map(|(.., movers)| movers);
        let is_mixed = movers.clone().any(|input| input.place == Place::ModelView)
            && movers.clone().any(|input| input.place != Place::ModelView);
        if is_placed && !is_mixed && movers.all(is_accounted) { Ok(Pose(moved)) } else { Err(OTHERWISE) }
    }
}
