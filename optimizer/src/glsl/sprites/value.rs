//! What is known of a shader's value across one sprite.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Lane {
    /// Nothing has been written to it.
    Unset,
    Number(f32),
    /// The same all over the sprite.
    Flat,
    /// A component of an attribute, times a number, plus a number.
    Scaled {
        input: Input,
        scale: f32,
        offset: f32,
    },
    /// A sum of attributes' components, each times something flat. Interpolating it gives what working it out would.
    Affine,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Input {
    pub slot: glapi::Slot,
    pub component: usize,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Value {
    /// Or a scalar.
    Vector(Vec<Lane>),
    /// What holds for all parts of a matrix, an array, a structure, or something of an unknown type.
    Whole(Lane),
    Sampler {
        name: String,
        ty: String,
    },
}

use Lane::{Affine, Any, Flat, Number, Scaled, Unset};

impl Lane {
    pub fn degree(self) -> u8 {
        match self {
            Unset | Number(_) | Flat => 0,
            Scaled { .. } | Affine => 1,
            Any => 2,
        }
    }

    pub fn of_degree(degree: u8) -> Lane {
        [Flat, Affine, Any][usize::from(degree.min(2))]
    }

    /// The result of a function that is not linear.
    pub fn bent(degree: u8) -> Lane {
        if degree == 0 { Flat } else { Any }
    }

    /// One of the two, as a condition of this degree decides.
    pub fn either(self, other: Lane, condition: u8) -> Lane {
        match (self, other) {
            (Unset, Number(number)) | (Number(number), Unset) => Number(number),
            (Unset | Number(_) | Scaled { .. }, _) if self == other => self,
            _ if condition > 0 => Any,
            (Unset, lane) | (lane, Unset) => lane,
            _ => Lane::of_degree(self.degree().max(other.degree())),
        }
    }

    pub fn plus(self, other: Lane) -> Lane {
        match (self, other) {
            (Number(a), Number(b)) => Number(a + b),
            (Scaled { input, scale, offset }, Number(more)) | (Number(more), Scaled { input, scale, offset }) => {
                Scaled { input, scale, offset: offset + more }
            }
            _ => Lane::of_degree(self.degree().max(other.degree())),
        }
    }

    pub fn minus(self, other: Lane) -> Lane {
        self.plus(other.times(Number(-1.0)))
    }

    pub fn times(self, other: Lane) -> Lane {
        match (self, other) {
            (Number(a), Number(b)) => Number(a * b),
            (Number(0.0), _) | (_, Number(0.0)) => Number(0.0),
            (Scaled { input, scale, offset }, Number(by)) | (Number(by), Scaled { input, scale, offset }) => {
                Scaled { input, scale: scale * by, offset: offset * by }
            }
            _ => Lane::of_degree(self.degree() + other.degree()),
        }
    }

    pub fn over(self, other: Lane) -> Lane {
        match (self, other) {
            // They may be whole numbers, whose quotient is cut.
            (Number(a), Number(b)) if a.fract() == 0.0 && b.fract() == 0.0 && (a / b).fract() != 0.0 => Flat,
            (_, Number(by)) if by != 0.0 => self.times(Number(by.recip())),
            (_, Flat) => self.times(Flat),
            _ => Lane::bent(self.degree().max(other.degree())),
        }
    }
}

/// How many components a scalar or vector type has.
pub fn size(ty: &str) -> Option<usize> {
    match ty {
        "float" | "int" | "uint" | "bool" => Some(1),
        _ => ty
            .trim_start_matches(['i', 'u', 'b'])
            .strip_prefix("vec")?
            .parse()
            .ok()
            .filter(|size| (2..=4).contains(size)),
    }
}

/// The components that a swizzle names.
pub fn swizzle(field: &str) -> Option<Vec<usize>> {
    field.chars().map(|letter| ["xyzw", "rgba", "stpq"].iter().find_map(|set| set.find(letter))).collect()
}

impl Value {
    pub fn scalar(lane: Lane) -> Value {
        Value::Vector(vec![lane])
    }

    pub fn filled(ty: &str, lane: Lane) -> Value {
        size(ty).map_or(Value::Whole(lane), |size| Value::Vector(vec![lane; size]))
    }

    pub fn degree(&self) -> u8 {
        match self {
            Value::Vector(lanes) => lanes.iter().map(|lane| lane.degree()).max().unwrap_or(0),
            Value::Whole(lane) => lane.degree(),
            Value::Sampler { .. } => 0,
        }
    }

    /// As a variable of the type holds it.
    pub fn into_type(self, ty: &str) -> Value {
        match (&self, size(ty)) {
            (Value::Vector(lanes), Some(size)) if lanes.len() == size => self,
            (Value::Sampler { .. }, _) => self,
            _ => Value::filled(ty, Lane::of_degree(self.degree())),
        }
    }

    /// A scalar stands for each of its components.
    pub fn lane(&self, index: usize) -> Lane {
        match self {
            Value::Vector(lanes) => lanes.get(if lanes.len() == 1 { 0 } else { index }).copied().unwrap_or(Any),
            _ => Lane::of_degree(self.degree()),
        }
    }

    /// Applies `each` component by component. A product with a matrix mixes them, so then only degrees are kept.
    pub fn zip(values: &[&Value], each: impl Fn(&[Lane]) -> Lane) -> Value {
        let size = |value: &&Value| if let Value::Vector(lanes) = value { Some(lanes.len()) } else { None };
        let Some(sizes) = values.iter().map(size).collect::<Option<Vec<_>>>() else {
            let lanes = Vec::from_iter(values.iter().map(|value| Lane::of_degree(value.degree())));
            return Value::Whole(Lane::of_degree(each(&lanes).degree()));
        };
        let lane = |index| each(&Vec::from_iter(values.iter().map(|value| value.lane(index))));
        Value::Vector((0..sizes.into_iter().max().unwrap_or(1)).map(lane).collect())
    }

    pub fn either(&self, other: &Value, condition: u8) -> Value {
        Value::zip(&[self, other], |lanes| lanes[0].either(lanes[1], condition))
    }

    /// Applies a function that is not linear, and that can be worked out where all its arguments are numbers.
    pub fn bend(values: &[&Value], function: impl Fn(&[f32]) -> Option<f32>) -> Value {
        Value::zip(values, |lanes| {
            let number = |lane: &Lane| if let Number(number) = lane { Some(*number) } else { None };
            let result = lanes.iter().map(number).collect::<Option<Vec<_>>>().and_then(|numbers| function(&numbers));
            let degree = lanes.iter().map(|lane| lane.degree()).max().unwrap_or(0);
            result.filter(|number| number.is_finite()).map_or(Lane::bent(degree), Number)
        })
    }

    pub fn construct(ty: &str, arguments: &[Value]) -> Value {
        let degree = arguments.iter().map(Value::degree).max().unwrap_or(0);
        let lanes = |value: &Value| if let Value::Vector(lanes) = value { Some(lanes.clone()) } else { None };
        match (size(ty), arguments.iter().map(lanes).collect::<Option<Vec<_>>>()) {
            (Some(_), _) if ty != "float" && !ty.starts_with("vec") => Value::filled(ty, Lane::bent(degree)),
            (Some(size), Some(parts)) => {
                let all = Value::Vector(parts.concat());
                Value::Vector((0..size).map(|index| all.lane(index)).collect())
            }
            _ => Value::filled(ty, Lane::of_degree(degree)),
        }
    }

    /// A built-in function that is no lookup, and has no output parameter.
    pub fn built_in(name: &str, arguments: &[Value]) -> Value {
        let values = Vec::from_iter(arguments);
        match (name, arguments) {
            ("ftransform", []) => Value::Vector(vec![Affine; 4]),
            ("mix", [_, _, _]) => {
                Value::zip(&values, |of| of[0].times(Number(1.0).minus(of[2])).plus(of[1].times(of[2])))
            }
            ("dot", [_, _]) => Value::scalar(match Value::zip(&values, |of| of[0].times(of[1])) {
                Value::Vector(products) => products.into_iter().fold(Number(0.0), Lane::plus),
                other => other.lane(0),
            }),
            ("abs", [_]) => Value::bend(&values, |of| Some(of[0].abs())),
            ("sqrt", [_]) => Value::bend(&values, |of| Some(of[0].sqrt())),
            ("min", [_, _]) => Value::bend(&values, |of| Some(of[0].min(of[1]))),
            ("max", [_, _]) => Value::bend(&values, |of| Some(of[0].max(of[1]))),
            ("pow", [_, _]) => Value::bend(&values, |of| (of[1] > 0.0).then(|| of[0].powf(of[1]))),
            ("step", [_, _]) => Value::bend(&values, |of| Some(f32::from(of[1] >= of[0]))),
            ("clamp", [_, _, _]) => Value::bend(&values, |of| Some(of[0].max(of[1]).min(of[2]))),
            ("smoothstep", [_, _, _]) => Value::bend(&values, |of| (of[2] <= of[0] && of[0] < of[1]).then_some(0.0)),
            ("sin" | "cos" | "exp" | "exp2" | "floor" | "fract" | "mod", _) => Value::bend(&values, |_| None),
            _ => {
                let lane = Lane::bent(arguments.iter().map(Value::degree).max().unwrap_or(0));
                match (name, arguments) {
                    ("length" | "distance", _) => Value::scalar(lane),
                    ("normalize", [Value::Vector(lanes)]) => Value::Vector(vec![lane; lanes.len()]),
                    _ => Value::Whole(lane),
                }
            }
        }
    }
}
