//! Fixed-function matrices, as the calls that made them.
//!
//! Drivers round differently, and pick how to invert a matrix by how it was built. Making the same calls
//! again is the only way to get the same bits on every driver.

use glapi::{f, gl};
use glstate::digest::digest;
use reel::{Call, Calls};
use std::rc::Rc;

/// A matrix that took more calls than this is treated as unknown.
const LONGEST_CHAIN: usize = 64;

/// A load, or a multiplication of an earlier matrix.
pub struct Matrix {
    parent: Option<Rc<Matrix>>,
    call: Calls,
    digest: u64,
    length: usize,
}

impl Matrix {
    pub fn new(parent: Option<Rc<Matrix>>, call: Call) -> Option<Rc<Matrix>> {
        let (before, length) = parent.as_ref().map_or((0, 0), |parent| (parent.digest, parent.length));
        let make = || Matrix {
            parent,
            call: [call].into_iter().collect(),
            digest: digest((before, call)),
            length: length + 1,
        };
        (length < LONGEST_CHAIN).then(make).map(Rc::new)
    }

    pub fn is_identity(&self) -> bool {
        self.call.get(0).func == f::glLoadIdentity
    }

    /// The calls that lead here from `start`, or from nothing. `None` if this does not derive from `start`.
    fn calls_from(&self, start: Option<&Matrix>) -> Option<Vec<Call<'_>>> {
        let chain = std::iter::successors(Some(self), |matrix| matrix.parent.as_deref());
        let mut calls: Vec<_> = chain
            .take_while(|matrix| Some(matrix.digest) != start.map(|start| start.digest))
            .map(|matrix| matrix.call.get(0))
            .collect();
        calls.reverse();
        (start.is_none() || calls.len() < self.length).then_some(calls)
    }
}

/// Bottom first; never empty. `None` is a matrix that is unknown, and that only barriers touch.
#[derive(Clone)]
pub struct Stack(pub Vec<Option<Rc<Matrix>>>);

fn level_digest(level: &Option<Rc<Matrix>>) -> Option<u64> {
    level.as_ref().map(|matrix| matrix.digest)
}

impl Stack {
    pub fn top(&self) -> Option<Rc<Matrix>> {
        self.0.last().cloned().flatten()
    }

    pub fn top_digest(&self) -> Option<u64> {
        self.0.last().and_then(level_digest)
    }

    /// The calls that turn this stack into `wanted`.
    pub fn calls_to(&self, wanted: &Stack) -> Calls {
        let mut calls = Calls::default();
        let shared = self.0.len().min(wanted.0.len());
        let level =
            (0..shared).find(|&at| level_digest(&self.0[at]) != level_digest(&wanted.0[at])).unwrap_or(shared - 1);
        (level + 1..self.0.len()).for_each(|_| calls.push(f::glPopMatrix, []));
        for at in level..wanted.0.len() {
            let below = at.checked_sub(1).and_then(|below| wanted.0[below].as_deref());
            if at > level {
                calls.push(f::glPushMatrix, []);
            }
            let Some(matrix) = &wanted.0[at] else { continue };
            let derive = |start: Option<&Matrix>| matrix.calls_from(Some(start?));
            let steps = derive(if at == level { self.0[at].as_deref() } else { below }).or_else(|| {
                let steps = derive(below).filter(|steps| steps.len() + 2 < matrix.length)?;
                [f::glPopMatrix, f::glPushMatrix].into_iter().for_each(|func| calls.push(func, []));
                Some(steps)
            });
            calls.extend(steps.or_else(|| matrix.calls_from(None)).unwrap_or_default());
        }
        calls
    }
}

/// Which stack: the modelview, the projection, or a texture unit's.
#[derive(Clone, Copy)]
pub struct StackId(usize);

impl StackId {
    pub const MODELVIEW: StackId = StackId(0);
    const COUNT: usize = 10;

    pub fn of(mode: u32, texture_unit: u32) -> Option<StackId> {
        match mode {
            gl::MODELVIEW => Some(StackId(0)),
            gl::PROJECTION => Some(StackId(1)),
            gl::TEXTURE => Some(StackId(2 + texture_unit as usize)).filter(|id| id.0 < Self::COUNT),
            _ => None,
        }
    }

    /// The modelview comes last, since programs leave it selected.
    pub fn all() -> impl Iterator<Item = StackId> {
        (0..Self::COUNT).rev().map(StackId)
    }

    /// The matrix mode and the texture unit that select it.
    pub fn selectors(self) -> (u32, Option<u32>) {
        match self.0 {
            0 => (gl::MODELVIEW, None),
            1 => (gl::PROJECTION, None),
            index => (gl::TEXTURE, Some(index as u32 - 2)),
        }
    }

    /// How deep every driver that we know lets the stack get.
    pub fn depth(self) -> usize {
        [32, 4, 10][self.0.min(2)]
    }
}

#[derive(Clone)]
pub struct Matrices([Rc<Stack>; StackId::COUNT]);

impl Default for Matrices {
    fn default() -> Self {
        let mut identity = Calls::default();
        identity.push(f::glLoadIdentity, []);
        Matrices::all(Matrix::new(None, identity.get(0)))
    }
}

impl Matrices {
    pub fn all(top: Option<Rc<Matrix>>) -> Matrices {
        let stack = Rc::new(Stack(vec![top]));
        Matrices(std::array::from_fn(|_| stack.clone()))
    }

    pub fn get(&self, id: StackId) -> &Rc<Stack> {
        &self.0[id.0]
    }

    pub fn set(&mut self, id: StackId, stack: Rc<Stack>) {
        self.0[id.0] = stack;
    }

    /// `None` makes it a matrix that a draw does not care about.
    pub fn replace_modelview(&mut self, top: Option<Rc<Matrix>>) {
        let mut stack = Stack::clone(self.get(StackId::MODELVIEW));
        stack.0.pop();
        // No draw sees the levels between, and those that are known can be made again.
        while stack.0.len() > 1 && stack.0.pop_if(|level| level.is_some()).is_some() {}
        stack.0.push(top);
        self.set(StackId::MODELVIEW, Rc::new(stack));
    }

    pub fn tops(&self) -> [u64; StackId::COUNT] {
        self.0.each_ref().map(|stack| stack.top_digest().unwrap_or(0))
    }

    pub fn have_same_tops(&self, other: &Matrices) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours.top_digest() == theirs.top_digest())
    }
}
