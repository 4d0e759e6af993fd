//! The choice of instruction set, and the one place where kernels are entered.

use std::sync::LazyLock;

use crate::lane::{Lane, Real};
use crate::{Block, Width};

/// The vector instructions that the kernels use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// Whatever the compiler may assume of every processor of this architecture.
    Portable,
    /// AVX2 with fused multiply-add.
    Avx2,
    /// AVX-512.
    Avx512,
}

static CURRENT: LazyLock<InstructionSet> = LazyLock::new(|| {
    let ceiling = match std::env::var("DRIFTWELL_SIMD").as_deref() {
        Ok("portable") => InstructionSet::Portable,
        Ok("avx2") => InstructionSet::Avx2,
        _ => InstructionSet::Avx512,
    };
    InstructionSet::best().min(ceiling)
});

#[cfg(test)]
thread_local! {
    pub(crate) static CEILING: std::cell::Cell<InstructionSet> = const { std::cell::Cell::new(InstructionSet::Avx512) };
}

impl InstructionSet {
    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if pulp::x86::V3::is_available() {
            return if pulp::x86::V4::is_available() { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Portable
    }

    /// The best that the processor has, unless `DRIFTWELL_SIMD` is `avx2` or `portable`.
    #[inline]
    pub fn current() -> Self {
        #[cfg(test)]
        return CURRENT.min(CEILING.get());
        #[cfg(not(test))]
        *CURRENT
    }

    /// The name under which results record it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// The width of one register.
    pub fn register(self) -> Width {
        if self == Self::Avx512 { Width::Wide } else { Width::Narrow }
    }
}

/// Makes a closure `FnOnce` alone. Otherwise it is called through a shim that need not be inlined, and
/// the kernel is then compiled without the instruction set.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn called_once<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}

/// Calls `kernel::<L>(arguments)` with the lane type for `$real` at `$width`, compiled for the current
/// instruction set. Everything beneath a kernel must be `#[inline(always)]` to inherit that set.
macro_rules! dispatch {
    ($real:ty, $width:expr, $kernel:ident($($argument:expr),*)) => {{
        use $crate::lane::{Pair, Registers};
        use $crate::{InstructionSet, Width};
        match (InstructionSet::current(), $width) {
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx512, Width::Wide) => $crate::lane::avx512()
                .vectorize($crate::dispatch::called_once(#[inline(always)] || $kernel::<<$real as Registers>::Avx512>($($argument),*))),
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx2, Width::Wide) => $crate::lane::avx2()
                .vectorize($crate::dispatch::called_once(#[inline(always)] || $kernel::<Pair<<$real as Registers>::Avx2>>($($argument),*))),
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx2 | InstructionSet::Avx512, Width::Narrow) => $crate::lane::avx2()
                .vectorize($crate::dispatch::called_once(#[inline(always)] || $kernel::<<$real as Registers>::Avx2>($($argument),*))),
            (_, Width::Wide) => $kernel::<Pair<<$real as Registers>::Portable>>($($argument),*),
            (_, Width::Narrow) => $kernel::<<$real as Registers>::Portable>($($argument),*),
        }
    }};
}

/// Runs a kernel on [`Pack`](crate::Pack)s, compiled for the current instruction set. The closure and everything
/// beneath it must be `#[inline(always)]` to inherit that set.
#[inline(always)]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    match InstructionSet::current() {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => crate::lane::avx512().vectorize(kernel),
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => crate::lane::avx2().vectorize(kernel),
        _ => kernel(),
    }
}

/// Does `rounds` rounds of multiply-adds that never touch memory and returns how many it did, so that
/// timing it gives the arithmetic limit of a core.
pub fn peak_multiply_adds<T: Real>(rounds: usize) -> usize {
    #[inline(always)]
    fn kernel<L: Lane>(rounds: usize, sums: &mut Block<L::Real>) {
        let half = L::constant(0.5);
        let sums: &mut [L; 12] = sums.lanes_mut().try_into().expect("twelve rows");
        let mut registers = *sums;
        for _ in 0..rounds {
            for register in &mut registers {
                *register = register.mul_add(half, half);
            }
        }
        *sums = registers;
    }
    let mut sums = std::hint::black_box(Block::<T>::zeros(12, InstructionSet::current().register()));
    dispatch!(T, sums.width(), kernel(rounds, &mut sums));
    rounds * std::hint::black_box(sums).values().len()
}
