"""Settings that AIPP accepts, but that are rarely what their author meant."""

from collections.abc import Iterator

from ._config import RGB_TO_YUV, YUV_TO_BGR, AippConfig

_IMAGENET_DEVIATIONS = (0.224, 0.225, 0.229)
# In the usual photo sets, the mean of red exceeds that of blue by about 20 levels.
_RED_OVER_BLUE = 8
# In levels. A smaller factor is rather the reciprocal of a deviation in units of 0 to 1, as 4.367 is of 0.229.
_LEAST_DEVIATION = 10


def likely_mistakes(config: AippConfig) -> list[str]:
    if config.aipp_mode != "static":
        return []
    return [*_in_colour_conversion(config), *_in_normalisation(config)]


def _gives_bgr(matrix: tuple[int, ...]) -> bool:
    """Blue follows U, the second column, and red follows V, the third."""
    return matrix[1] > matrix[2] >= 0 and matrix[8] > matrix[7] >= 0


def _suits_the_input(config: AippConfig) -> bool:
    """The first element weighs Y by 1 or more in a matrix from YUV, and red by less in one from RGB."""
    first = config.matrix_r0c0
    return config._format.channels > 1 and (first is None or (first >= 256) == config._format.is_yuv)


def _in_colour_conversion(config: AippConfig) -> Iterator[str]:
    if not config.csc_switch:
        if any(config._matrix):
            advice = "Turn the switch on, or drop the matrix." if _suits_the_input(config) else "Drop the matrix."
            yield f"A matrix is given, but csc_switch is off, so it is ignored. {advice}"
        return
    if not config._format.is_yuv:
        return
    if config.rbuv_swap_switch and _gives_bgr(config._matrix):
        yield (
            "rbuv_swap_switch is on, and the matrix gives BGR. On YUV the switch exchanges U and V of the input, as "
            "NV21 needs; it does not exchange R and B of the output. For RGB from NV12, turn it off and exchange "
            "the first and last rows of the matrix."
        )
    if config._matrix == RGB_TO_YUV:
        yield (
            f"The matrix converts RGB to YUV, as it does by default, but {config.input_format} is YUV already. "
            "Write all nine elements, from matrix_r0c0 to matrix_r2c2."
        )


def _in_normalisation(config: AippConfig) -> Iterator[str]:
    means = [whole + rest for whole, rest in zip(*map(config._channels, ("mean_chn", "min_chn")), strict=True)]
    falls_like_rgb = means[0] > means[1] > means[2] and means[0] - means[2] >= _RED_OVER_BLUE
    if config.csc_switch and config._matrix == YUV_TO_BGR and falls_like_rgb:
        yield (
            f"The default matrix gives BGR, but the means {', '.join(f'{mean:g}' for mean in means)} (mean_chn plus "
            "min_chn) look like RGB order. Reverse them, or write a matrix that gives RGB."
        )
    for channel, factor in enumerate(config._channels("var_reci_chn")):
        if 1 < factor < _LEAST_DEVIATION:
            yield (
                f"var_reci_chn_{channel} is {factor:g}, which looks meant for pixels of 0 to 1. AIPP's are 0 to 255, "
                f"so divide each channel's by 255: {factor:g} / 255 = {factor / 255:.6g}."
            )
            return
        if factor > 1 or round(factor, 3) in _IMAGENET_DEVIATIONS:
            deviation = factor if factor > 1 else factor * 255
            yield (
                f"var_reci_chn_{channel} is {factor:g}, which looks like a standard deviation. AIPP multiplies pixels "
                f"of 0 to 255 by it, so write each channel's reciprocal: 1 / {deviation:g} = {1 / deviation:.6g}."
            )
            return
