//! What attributes and variables can hold.

use std::borrow::Cow;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// Text of any length.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// A real number.
    Real(f64),
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Attribute {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Attribute {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<f64> for Attribute {
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

/// An element of a variable: `f64`, `i64`, `u8` or `bool`.
pub trait Value: Storage {}

impl Value for f64 {}
impl Value for i64 {}
impl Value for u8 {}
impl Value for bool {}

/// How a [`Value`] lies in the file. Other crates cannot name this trait, which closes the set of values.
pub trait Storage: Copy {
    type Stored: rust_hdf5::H5Type + Copy;
    /// The `dtype` attribute that tells xarray what the stored numbers stand for.
    const DTYPE: Option<&'static str> = None;
    fn store(values: &[Self]) -> Cow<'_, [Self::Stored]>;
    fn load(stored: Vec<Self::Stored>) -> Vec<Self>;
    fn bits(stored: Self::Stored) -> u64;
}

macro_rules! stored_as_itself {
    ($type:ty, $bits:expr) => {
        impl Storage for $type {
            type Stored = Self;
            fn store(values: &[Self]) -> Cow<'_, [Self]> {
                Cow::Borrowed(values)
            }
            fn load(stored: Vec<Self>) -> Vec<Self> {
                stored
            }
            fn bits(stored: Self) -> u64 {
                $bits(stored)
            }
        }
    };
}

stored_as_itself!(f64, f64::to_bits);
stored_as_itself!(i64, i64::cast_unsigned);
stored_as_itself!(u8, u64::from);

/// netCDF has no booleans.
impl Storage for bool {
    type Stored = i8;
    const DTYPE: Option<&'static str> = Some("bool");
    fn store(values: &[Self]) -> Cow<'_, [i8]> {
        values.iter().map(|&value| i8::from(value)).collect()
    }
    fn load(stored: Vec<i8>) -> Vec<Self> {
        stored.into_iter().map(|value| value != 0).collect()
    }
    fn bits(stored: i8) -> u64 {
        stored.cast_unsigned().into()
    }
}
