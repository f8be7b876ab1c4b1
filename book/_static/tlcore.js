// Marks each table or diagram that is wider than its place, so that the stylesheet can say that it scrolls.
addEventListener("DOMContentLoaded", () => {
  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) target.classList.toggle("overflows", target.scrollWidth > target.clientWidth + 1);
  });
  document.querySelectorAll(".scroll, .pst-scrollable-table-container").forEach((box) => observer.observe(box));
});
