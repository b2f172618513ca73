//! Holds one value of each type. A schedule keeps its state and its results in such maps, so that nothing else has to
//! name them.

use std::any::Any;

#[derive(Default)]
pub struct TypeMap(Vec<Box<dyn Any>>);

impl TypeMap {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }

    pub fn remove<T: Any>(&mut self) -> Option<T> {
        let at = self.0.iter().position(|value| value.is::<T>())?;
        self.0.remove(at).downcast().ok().map(|value| *value)
    }

    pub fn insert<T: Any>(&mut self, value: T) {
        self.0.retain(|other| !other.is::<T>());
        self.0.push(Box::new(value));
    }
}
