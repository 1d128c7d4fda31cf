from .method.controller import Controller as Controller
