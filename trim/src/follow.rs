//! Follows a trace's calls into the graph.

use super::graph::{Binding, Cells, Kept, MatrixStack, Node, Object, ObjectId, Place, Pushed};
use super::subject::{Subject, VERTEX_ARRAY, binding, framebuffer, selector, subject};
use glstate::{ContextId, Contexts, Model};

use glapi::state::keys;
use glapi::{Access, Class, Effect, Slot, f, gl};
use reel::event::list_offsets;
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Default)]
pub struct Context {
    /// How it was last made current, and when, in the order of nodes.
    pub binding: Binding,
    pub entered: u64,
    pub cells: Cells,
    /// By matrix mode and texture unit.
    pub matrices: FxHashMap<(u32, u32), MatrixStack>,
    /// The server's stack and the client's.
    pub pushed: [Vec<Pushed>; 2],
    /// The list that is being compiled, the `glCallList` that stands for running it meanwhile, if it does,
    /// and its calls that change state.
    pub compiling: Option<(Rc<Object>, Calls, Calls)>,
    pub in_primitive: bool,
}

#[derive(Default)]
pub struct Tracker {
    /// The model says which objects are bound, and each context's cells which calls bound them.
    pub model: Model,
    pub contexts: Contexts<Context>,
    pub kept: Kept,
    pub objects: FxHashMap<ObjectId, Rc<Object>>,
    pub binding: Binding,
    pub order: u64,
    pub frame: u64,
    pub keeps_drawing: bool,
    /// The calls of the lists that are being followed.
    pub within: Vec<Rc<Node>>,
    /// Whether the calls come from a program that is running, and not from a file.
    pub is_running: bool,
    /// The deleted objects of such a program, and what those hold that have been added since the last search.
    pub deleted: Vec<Rc<Object>>,
    pub deleted_bytes: u64,
    deletions: u64,
    /// By the number of a program binary, the calls that made and saved it.
    pub binaries: FxHashMap<u32, Vec<Rc<Node>>>,
    /// Where the range starts: in the order of nodes, and in which context.
    range: Option<(u64, Binding)>,
}

impl Tracker {
    pub fn frame(&mut self, number: u64, calls: &Calls, keeps_drawing: bool) {
        (self.frame, self.keeps_drawing) = (number, keeps_drawing);
        calls.iter().for_each(|call| self.call(call));
    }

    pub fn contexts(&self) -> impl Iterator<Item = (u32, &Context)> {
        self.contexts.iter().map(|(id, context)| (id.0, context))
    }

    pub fn enter_range(&mut self) {
        let (ids, nodes): (Vec<u32>, Vec<_>) =
            self.contexts().map(|(id, context)| (id, Self::context_state(context))).unzip();
        // The objects that are called 0 are in use without being bound.
        let defaults = self
            .objects
            .iter()
            .filter(|(id, _)| id.name == 0 && ids.contains(&id.owner))
            .map(|(_, object)| object.clone());
        self.kept.keep_in_use(nodes.concat(), defaults.collect());
        self.range = Some((self.order, self.binding));
    }

    /// Appends the calls that were kept, and returns the frames that drew what is in use.
    pub fn finish(mut self, out: &mut Calls) -> BTreeSet<u64> {
        let (end, last) = self.range.unwrap_or_default();
        let mut current = [0; 4];
        let mut bind = |out: &mut Calls, binding: Binding| {
            if binding[0] != 0 && std::mem::replace(&mut current, binding) != binding {
                out.push_words(f::reelMakeCurrent, &binding);
            }
        };
        for node in self.kept.in_order(end) {
            bind(out, node.binding);
            out.extend(node.calls.iter());
        }
        bind(out, last);
        self.kept.sources
    }

    pub fn node(&mut self, call: Call, mut needs: Vec<Rc<Node>>, refers: Vec<Rc<Object>>) -> Rc<Node> {
        self.order += 1;
        needs.extend(refers.iter().flat_map(|object| object.origin.borrow().clone()));
        let mut node = Node::default();
        (node.order, node.binding) = (self.order, self.binding);
        node.calls.push_apart(call);
        (node.needs, node.refers, node.within) = (needs, refers, self.within.last().cloned());
        Rc::new(node)
    }

    /// The last argument of the call that set a place.
    pub fn value(&self, place: Place) -> Option<u32> {
        self.contexts.current.cells.get(&place).and_then(|node| Some(*node.call().words.last()? as u32))
    }

    pub fn texture_unit(&self) -> u32 {
        self.model.bindings().units.active
    }

    /// The calls that choose what others act on.
    pub fn selectors(&self) -> Vec<Rc<Node>> {
        let places = [f::glActiveTexture, f::glMatrixMode].map(selector);
        places.iter().filter_map(|place| self.contexts.current.cells.get(place)).cloned().collect()
    }

    /// The pushes whose pops will undo what is set now.
    pub fn pushes(&self) -> impl Iterator<Item = Rc<Node>> {
        self.contexts.current.pushed.iter().filter_map(|stack| stack.last()).map(|pushed| pushed.push.clone())
    }

    /// What a name means in a context.
    pub fn id_in(&self, context: u32, class: Class, name: u32) -> ObjectId {
        let group = self.contexts.group_of(ContextId(context)).filter(|_| class.is_shared() && name != 0);
        ObjectId { class, owner: group.map_or(context, |group| group.0), name }
    }

    pub fn id(&self, class: Class, name: u32) -> ObjectId {
        self.id_in(self.binding[0], class, name)
    }

    pub fn object(&mut self, class: Class, name: u32) -> Rc<Object> {
        self.objects.entry(self.id(class, name)).or_default().clone()
    }

    fn named(&self, call: Call, slot: usize) -> Vec<ObjectId> {
        let class = call.func.slots[slot].class.map(|class| class.resolve(call.words));
        let class = class.filter(|class| !matches!(class, Class::Uniform | Class::UniformBlock | Class::StorageBlock));
        // Sync objects have long names, which differ in their low bits.
        class.map_or(Vec::new(), |class| {
            call.elements(slot).filter(|&name| name != 0).map(|name| self.id(class, name as u32)).collect()
        })
    }

    pub fn all_named(&mut self, call: Call) -> Vec<Rc<Object>> {
        let mut ids: Vec<_> = (0..call.words.len()).flat_map(|slot| self.named(call, slot)).collect();
        if call.func == f::glCallLists {
            let base = self.value(selector(f::glListBase)).unwrap_or(0);
            ids.extend(list_offsets(call).into_iter().map(|offset| self.id(Class::List, offset.wrapping_add(base))));
        }
        ids.into_iter().map(|id| self.objects.entry(id).or_default().clone()).collect()
    }

    /// `None` for a program, which the model has no object for, and for an object that has lost its name.
    fn bound_name(&self, class: Class, place: Place) -> Option<u32> {
        let Place::State(key) = place else { return None };
        let bound = match (class, key.unit) {
            (Class::Program | Class::AssemblyProgram, _) => return None,
            (_, Some(unit)) => self.model.texture_on(unit, key.which[0]),
            (_, None) => self.model.bound(class, key.which[0]),
        };
        bound.map_or(Some(0), |object| (!object.is_deleted.get()).then_some(object.id.name))
    }

    /// The object, and the calls that make it the one that is meant.
    pub fn resolve(&mut self, call: Call, subject: &Subject) -> Option<(Rc<Object>, Vec<Rc<Node>>)> {
        match *subject {
            Subject::Action | Subject::Context => None,
            Subject::Named(slot) => {
                let id = self.named(call, slot).pop().unwrap_or(self.id(call.func.slots[slot].class?, 0));
                Some((self.objects.entry(id).or_default().clone(), Vec::new()))
            }
            Subject::Bound(class, place) => {
                let (bind, mut needs) = if place == binding(f::glBindBuffer, gl::ELEMENT_ARRAY_BUFFER) {
                    let (arrays, needs) = self.resolve(call, &VERTEX_ARRAY)?;
                    (arrays.cells.borrow().get(&place).cloned(), needs)
                } else {
                    (self.contexts.current.cells.get(&place).cloned(), Vec::new())
                };
                // Without a program in use, `glUniform` sets the active one of the pipeline.
                let programs = &self.model.bindings().programs;
                if class == Class::Program && programs.current == 0 && programs.pipeline != 0 {
                    let (name, pipeline) = (programs.for_uniforms(), programs.pipeline);
                    needs.extend(self.contexts.current.cells.get(&selector(f::glBindProgramPipeline)).cloned());
                    needs.extend(self.object(Class::Pipeline, pipeline).contents().into_iter().chain(bind));
                    return Some((self.object(class, name), needs));
                }
                let object = match self.bound_name(class, place) {
                    Some(name) => self.object(class, name),
                    None => bind
                        .as_ref()
                        .and_then(|bind| bind.refers.first().cloned())
                        .unwrap_or_else(|| self.object(class, 0)),
                };
                needs.extend(bind);
                Some((object, needs))
            }
        }
    }

    pub fn call(&mut self, call: Call) {
        if call.func.is_event() && self.event(call) {
            return;
        }
        if self.range.is_some() {
            // The range is copied as it is. All that matters is what it names, before it makes that name anew.
            let creates = call
                .func
                .slots
                .iter()
                .any(|param| param.pointer.is_some_and(|pointer| pointer.access == Access::Create));
            let named = if creates || call.func.effect == Effect::Delete { Vec::new() } else { self.all_named(call) };
            if call.func == f::glListBase {
                self.change(call, &Subject::Context);
            }
            return self.kept.keep_in_use(Vec::new(), named);
        }
        if self.within.is_empty() && self.compile(call) {
            return;
        }
        self.model.bind(call);
        match (call.func.effect, call.func.canonical) {
            (Effect::Attribute { input, .. }, _) if input.slot(call.words[0], 0).is_none_or(Slot::is_position) => {
                self.action(call)
            }
            (Effect::Attribute { .. }, _) => self.change(call, &Subject::Context),
            (Effect::Matrix(op), _) => self.matrix(call, op),
            (Effect::Delete, _) => self.delete(call),
            (_, f::glPushAttrib | f::glPushClientAttrib) => self.push_attributes(call),
            (_, f::glPopAttrib | f::glPopClientAttrib) => self.pop_attributes(call),
            (_, f::glCallList | f::glCallLists) => self.call_lists(call),
            (_, f::glNewList | f::glEndList) => {}
            (_, f::reelClientMemory) => self.action(call),
            (Effect::Create, _) => self.create(call),
            (Effect::Set { family: f::glBindBufferBase, .. }, _) if call.u32(0) == gl::TRANSFORM_FEEDBACK_BUFFER => {
                self.bind_for_feedback(call)
            }
            _ => match subject(call, self.texture_unit()) {
                Subject::Action => self.action(call),
                _ if matches!(call.func.effect, Effect::Set { family, .. } if family != f::glTexParameterf) => {
                    let is_array = keys(call.func, call.words, 0)[0] == glapi::state::INDEX_BUFFER;
                    self.change(call, if is_array { &VERTEX_ARRAY } else { &Subject::Context });
                }
                _ if call.func.effect == Effect::Select || call.func == f::glListBase => {
                    self.change(call, &Subject::Context)
                }
                subject => self.change(call, &subject),
            },
        }
    }

    /// Says whether that was all there is to it.
    fn event(&mut self, call: Call) -> bool {
        self.contexts.follow(call);
        self.model.bind(call);
        match call.func {
            f::reelMakeCurrent => {
                self.binding = std::array::from_fn(|slot| call.u32(slot));
                self.order += 1;
                (self.contexts.current.binding, self.contexts.current.entered) = (self.binding, self.order);
                return true;
            }
            f::reelDestroyContext if self.binding[0] == call.u32(0) => self.binding = Binding::default(),
            f::reelContext | f::reelDestroyContext => {}
            f::reelSurface | f::reelDestroySurface | f::reelDriver | f::reelUnrecorded | f::reelInexact => {}
            f::reelSwap | f::reelChecksum | f::reelReadBack | f::reelMark => return true,
            f::reelLoading | f::reelOnce | f::reelCaller | f::reelSync => return true,
            f::reelOwnTime | f::reelDriverTime | f::reelPageFaults | f::reelSlowCall => return true,
            _ => return false,
        }
        let binding = self.binding;
        self.binding = if call.func == f::reelDriver { binding } else { [0; 4] };
        let node = self.node(call, Vec::new(), Vec::new());
        self.binding = binding;
        self.keep_event(&node);
        if self.is_running && call.func == f::reelDestroyContext {
            self.forget_orphans();
        }
        true
    }

    pub fn action(&mut self, call: Call) {
        let is_vertex = self.contexts.current.in_primitive || call.func == f::reelClientMemory;
        self.contexts.current.in_primitive =
            call.func == f::glBegin || self.contexts.current.in_primitive && call.func != f::glEnd;
        if call.func.effect == Effect::Query || is_vertex && !self.keeps_drawing || self.is_running {
            return;
        }
        if self.keeps_drawing {
            let named = self.all_named(call);
            let node = self.node(call, Vec::new(), named);
            let (mut nodes, mut defaults) = (vec![node], Vec::new());
            if !is_vertex {
                nodes.extend(Self::context_state(&self.contexts.current));
                defaults =
                    [Class::VertexArray, Class::Texture, Class::Framebuffer].map(|class| self.object(class, 0)).into();
            }
            self.kept.keep_in_use(nodes, defaults);
        }
        if let Some((target, _)) = self.resolve(call, &framebuffer(gl::DRAW_FRAMEBUFFER)).filter(|_| !is_vertex) {
            target
                .cells
                .borrow()
                .values()
                .flat_map(|node| &node.refers)
                .for_each(|attached| attached.drawn_in.set(Some(self.frame)));
        }
    }

    fn create(&mut self, call: Call) {
        let node = self.node(call, Vec::new(), Vec::new());
        let last = call.words.len() - 1;
        for id in self.named(call, last).into_iter().filter(|id| id.class != Class::List) {
            let object = Object::default();
            object.origin.replace(vec![node.clone()]);
            if let Some(replaced) = self.objects.insert(id, Rc::new(object)) {
                self.note_deleted(replaced);
            }
        }
    }

    fn delete(&mut self, call: Call) {
        // It detaches the object from the containers that are bound, and from no others.
        let containers = match call.func.canonical {
            f::glDeleteBuffers => vec![selector(f::glBindVertexArray)],
            f::glDeleteTextures | f::glDeleteRenderbuffers => {
                [gl::DRAW_FRAMEBUFFER, gl::READ_FRAMEBUFFER].map(|target| binding(f::glBindFramebuffer, target)).into()
            }
            _ => Vec::new(),
        };
        let needs = containers.iter().filter_map(|place| self.contexts.current.cells.get(place)).cloned().collect();
        let mut node = self.node(call, needs, Vec::new());
        self.deletions += 1;
        Rc::get_mut(&mut node).expect("it is new").deletion = self.deletions;
        if call.func == f::glDeleteLists {
            return self.delete_lists(call.u32(0), (call.words[1] as i32).max(0) as u32, node.order);
        }
        for id in (0..call.words.len()).flat_map(|slot| self.named(call, slot)).collect::<Vec<_>>() {
            let Some(object) = self.objects.get(&id).cloned() else { continue };
            // Programs and shaders live on while they are in use.
            if id.class == Class::Program {
                object.deleted.set(node.order);
            } else {
                if let Some(origin) = object.origin.borrow().last() {
                    self.kept.pair(origin, &node);
                }
                // A call that made several objects is paired with only one deletion.
                if self.is_running {
                    object.note_change(&node);
                    object.cells.borrow_mut().insert(Place::Same(node.order), node.clone());
                }
                self.objects.remove(&id);
                // Deleting unbinds, so it takes the place of the binding.
                let unbound = self
                    .contexts
                    .current
                    .cells
                    .values_mut()
                    .filter(|bind| bind.refers.first().is_some_and(|bound| Rc::ptr_eq(bound, &object)));
                for bind in unbound {
                    let mut unbinding = Node::default();
                    (unbinding.calls, unbinding.needs, unbinding.within) =
                        (node.calls.clone(), vec![bind.clone(), node.clone()], Some(node.clone()));
                    *bind = Rc::new(unbinding);
                }
            }
            self.note_deleted(object);
        }
    }
}
